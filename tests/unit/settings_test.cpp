#include <algorithm>
#include <numeric>

#include "cli/session/settings.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "tests/sandbox.hpp"

namespace stressmin {
namespace {

Settings settings_of(const std::string& text) {
  Settings settings;
  for (const Assignment& each : parse_settings(text, "s.toml")) assign(settings, each);
  return settings;
}

std::string error_of(const std::string& text) {
  try {
    settings_of(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(SettingsFile, OfFormatOneIsReadWholeAndWrittenBack) {
  const std::string text = read_file(testing::source_path("tests/samples/format1_settings.toml"));
  const Settings settings = settings_of(text);
  EXPECT_EQ(settings.setting.noise.rules[static_cast<std::size_t>(Target::read)].strength, 20U);
  EXPECT_EQ(format_settings(settings.setting, settings.early_timeouts), text);
}

TEST(SettingsFile, MayBeSpelledAndSavedAsPeopleDo) {
  const Noise plain =
      settings_of("[noise]\nplacement = 'read/write'\nrandom_strength = true\nfrequency = 5")
          .setting.noise;
  for (const char* text : {"\xef\xbb\xbf[Noise]\r\nPlacement = \"Read-Write\"\r\nrandom-strength = "
                           "true\r\nfrequency = 5.0\r\n",
                           "noise = {placement = ['readwrite'], random_strength = 'TRUE', "
                           "frequency = '5'} # a remark"}) {
    EXPECT_EQ(settings_of(text).setting.noise, plain) << text;
  }
}

TEST(SettingsFile, NamesTheLineOfAWrongKeyOrValue) {
  const std::pair<const char*, const char*> cases[] = {
      {"\n[nosie]\nstrength = 1", "s.toml:2: there is no key 'nosie'"},
      {"[noise]\n\nfrequncy = 1",
       "s.toml:3: there is no key 'frequncy' here; choose from seeding, frequency"},
      {"[noise]\nfrequency = 1001",
       "s.toml:2: noise.frequency needs a whole number from 0 to 1000, not '1001'"},
      {"[noise]\nstrength = 1.5", "s.toml:2: noise.strength needs a whole number"},
      {"[noise]\nstrength = [1, 2]", "s.toml:2: noise.strength needs one value"},
      {"[noise.write]\nseeding = 'nap'", "s.toml:2: noise.write.seeding does not know 'nap'"},
      {"[noise.write]\nplacement = 'pattern'", "s.toml:2: there is no key 'placement'"},
      {"[noise]\nseeding = []", "s.toml:2: noise.seeding needs a value"},
      {"noise = 3", "s.toml:1: noise is a table"},
      {"[parameters]\nthreads = 2026-01-01", "s.toml:2: parameters.threads needs a name, a number"},
      {"[tune]\nmutation = nan", "s.toml:2: tune.mutation needs a number from 0 to 1"},
      {"[noise]\nseeding = sleep", "s.toml:2: not valid TOML"},
      {"", "s.toml has no settings"},
      {"format = 2", "s.toml:1: this file comes from a newer stressmin"}};
  for (const auto& [text, message] : cases) EXPECT_TRUE(testing::contains(error_of(text), message));
}

TEST(SettingsFlags, SayWhatAFileSays) {
  Settings settings;
  for (const Assignment& each :
       parse_assignments("--set", "", "noise.seeding=sleep,yield,noise.write.strength=3"))
    assign(settings, each);
  EXPECT_EQ(settings.setting.noise,
            settings_of("[noise]\nseeding = ['yield', 'sleep']\nwrite.strength = 3").setting.noise);
}

TEST(Breeding, KeepsTheElitesAndClimbs) {
  const std::vector<Gene> genes(8, Gene{0, 100, true});
  const auto height = [](const Genome& genome) {
    return static_cast<double>(std::accumulate(genome.begin(), genome.end(), std::int64_t{0}));
  };
  Random random(1);
  std::vector<Genome> population(20, Genome(genes.size(), 10));
  double best = 0;
  for (int generation = 0; generation < 300; ++generation) {
    std::vector<double> fitness;
    std::ranges::transform(population, std::back_inserter(fitness), height);
    ASSERT_GE(std::ranges::max(fitness), best);
    best = std::ranges::max(fitness);
    population = breed(population, fitness, genes, {}, random);
    ASSERT_EQ(population.size(), 20U);
    ASSERT_EQ(height(population.front()), best);
  }
  EXPECT_GT(best, 700);
  EXPECT_LE(best, 800);
}

TEST(SettingsFile, DeclaresFunctionsAndKeepsThemWhenWritten) {
  const auto functions_in = [](const std::string& text) {
    Settings settings;
    for (const Assignment& each : parse_settings(text, "s.toml")) assign(settings, each);
    return settings.watch.functions;
  };
  using enum DeclaredFunction::Role;
  const std::vector<DeclaredFunction> functions =
      functions_in(read_file(testing::source_path("tests/samples/format1_functions.toml")));
  EXPECT_TRUE((functions == std::vector<DeclaredFunction>{{"take", acquire, 2},
                                                          {"enter", acquire, 1},
                                                          {"give", release, 1},
                                                          {"await", wait, 1},
                                                          {"post", signal, 1},
                                                          {"deposit", show, 2}}));
  EXPECT_TRUE(functions_in(format_settings({}, false, functions)) == functions);
  EXPECT_EQ(functions_in("functions.show = 'Table::row2'").front().name, "Table::row2");
}

}  // namespace
}  // namespace stressmin

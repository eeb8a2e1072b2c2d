#include "cli/suite/corpus_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cereal/archives/portable_binary.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <filesystem>
#include <sstream>

#include "explain/report/warnings.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "trace/symbols/elf_file.hpp"

namespace stressmin {

void serialize(auto& archive, Hold& v) {
  Hold::Start& s = v.start;
  Hold::Release& r = v.release;
  archive(s.thread, s.at, s.arrivals_to_skip, s.times, s.period, s.takes_several, s.from_step);
  archive(r.until, r.passes, r.needs_same_object, r.delay, r.turn, r.second_turn, r.is_undisturbed,
          r.ends_at_conflict, r.rank);
}
void serialize(auto& archive, Redraw& v) { archive(v.kind, v.from_step, v.times, v.seed); }
void serialize(auto& archive, Behaviour& v) { archive(v.place, v.rival, v.context); }
void serialize(auto& archive, SourcePlace& v) { archive(v.family, v.line, v.location_id); }

void serialize(auto& archive, CorpusEntry& v) {
  archive(v.seed, v.input_seed, v.filters_accesses, v.schedule.sampler, v.schedule.deviations,
          v.schedule.places, v.reached.behaviour, v.reached.step, v.reached.last_switch,
          v.reached.open_choices, v.reached.has_sleeper, v.weight, v.uses);
}

void serialize(auto& archive, CorpusFile::Binary& v) { archive(v.path, v.build_id); }

void serialize(auto& archive, CorpusFile::Contents& v) {
  archive(v.corpus.runs, v.corpus.runs_to_last_novelty, v.corpus.behaviours, v.corpus.entries,
          v.binaries, v.places);
}

namespace {

/// A corpus only saves time, so one of another version is dropped and not migrated.
constexpr std::string_view kFirstLine = "stressmin corpus 1\n";

std::string header_for(std::string_view body) {
  return fmt::format("{}{:016x}\n", kFirstLine, hash_text(body));
}

CorpusFile::Contents decode(const std::string& bytes) {
  const std::string body = bytes.substr(std::min(bytes.size(), header_for("").size()));
  if (!bytes.starts_with(header_for(body)))
    throw Error("it is damaged, or of another version of stressmin");
  std::istringstream stream(body);
  cereal::PortableBinaryInputArchive archive(stream);
  CorpusFile::Contents contents;
  archive(contents);
  return contents;
}

}  // namespace

CorpusFile::CorpusFile(Session& session, std::string path)
    : session_(session), path_(std::move(path)) {
  try {
    if (!std::filesystem::exists(path_)) return;
    contents_ = decode(read_file(path_));
  } catch (const std::exception& error) {
    session.listener().on_warning(warning::corpus_is_ignored(path_, error.what()));
    return;
  }
  if (is_of_this_build()) return;
  const std::vector<SourcePlace> old = std::move(contents_.places);
  note_build();
  carry_over(contents_.corpus, old, contents_.places);
}

void CorpusFile::save() {
  if (contents_.binaries.empty()) note_build();
  std::ostringstream body;
  cereal::PortableBinaryOutputArchive archive(body);
  archive(contents_);
  try {
    write_file(path_, header_for(body.view()).append(body.view()));
  } catch (const Error& error) {
    session_.listener().on_warning(warning::corpus_is_not_kept(error.what()));
  }
}

bool CorpusFile::is_of_this_build() const {
  return !contents_.binaries.empty() &&
         contents_.binaries.front().build_id == session_.program().build_id &&
         std::all_of(contents_.binaries.begin() + 1, contents_.binaries.end(),
                     [](const Binary& library) {
                       return std::filesystem::exists(library.path) &&
                              ElfFile(library.path).build_id() == library.build_id;
                     });
}

void CorpusFile::note_build() {
  const Run run = session_.sample_run();
  contents_.places = source_places_of(run);
  contents_.binaries = {{session_.program().path, session_.program().build_id}};
  for (const Module& module : run.modules) {
    if (!module.system && &module != run.modules.data())
      contents_.binaries.push_back({module.path, ElfFile(module.path).build_id()});
  }
}

}  // namespace stressmin

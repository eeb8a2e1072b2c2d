#include "cli/session/mutants.hpp"

#include "cli/session/session.hpp"
#include "search/mutate/catalog.hpp"

namespace stressmin {

void turn_into_mutant(Program& program, const std::string& id, SessionOptions& options) {
  Program surveyed = program;
  surveyed.is_surveyed = true;
  SessionListener nobody;
  Session session(options, nobody, surveyed);
  Survey survey;
  for (const std::string& test : session.chosen_tests(program.path)) {
    session.begin(test);
    survey.add(session.survey());
  }
  program.mutant = find_mutant(id, survey);
  options.known_length = survey.longest;
}

void take_mutant_of(const Trace& trace, Program& program, SessionOptions options) {
  if (!trace.program.mutant) return;
  SessionListener nobody;
  Session session(options, nobody, program);
  session.begin(trace.program.test);
  if (!session.is_rebuilt_since(trace)) {
    program.mutant = trace.program.mutant;
    return;
  }
  if (!trace.program.test.empty()) options.test = trace.program.test;
  options.settings.setting.parameters = trace.scenario.parameters;
  turn_into_mutant(program, trace.program.mutant->id(), options);
}

}  // namespace stressmin

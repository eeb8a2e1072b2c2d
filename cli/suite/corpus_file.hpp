#pragma once

#include <string>
#include <vector>

#include "cli/session/session.hpp"
#include "search/fuzzer/source_places.hpp"

namespace stressmin {

/// The corpus of one test, as a suite keeps it from one search to the next.
class CorpusFile {
 public:
  /// Reads the file if it is there, and carries a corpus of another build over. One that cannot be
  /// read costs only a warning.
  CorpusFile(Session& session, std::string path);

  [[nodiscard]] Corpus& corpus() { return contents_.corpus; }
  void save();

  struct Binary {
    std::string path;
    std::string build_id;
  };

  struct Contents {
    Corpus corpus;
    std::vector<Binary> binaries;  // the program, and its own libraries
    std::vector<SourcePlace> places;
  };

 private:
  [[nodiscard]] bool is_of_this_build() const;
  void note_build();

  Session& session_;
  std::string path_;
  Contents contents_;
};

}  // namespace stressmin

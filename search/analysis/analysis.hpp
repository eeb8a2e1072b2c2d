#pragma once

#include <memory>

#include "search/analysis/output.hpp"

namespace stressmin {

/// One way of looking at a run. It lives for many runs, so that it need not allocate in each.
class Analysis {
 public:
  Analysis(EventLog& log, AnalysisOutput& output) : log_(log), output_(output) {}
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;
  virtual ~Analysis() = default;

  virtual void begin_run() = 0;
  virtual void on_event(const IndexedEvent& event) = 0;
  virtual void on_wake(ThreadIndex /*waker*/, ThreadIndex /*woken*/) {}
  virtual void on_benign_memory(std::uint64_t /*address*/, std::uint64_t /*size*/) {}
  virtual void on_origin(const Origin& /*origin*/) {}
  virtual void end_run() {}

 protected:
  EventLog& log_;
  AnalysisOutput& output_;
};

using AnalysisMaker = std::unique_ptr<Analysis>(EventLog&, AnalysisOutput&);

AnalysisMaker make_sharing;
AnalysisMaker make_step_counter;
AnalysisMaker make_race_detector;
AnalysisMaker make_eraser;
AnalysisMaker make_avio;
AnalysisMaker make_goodlock;
AnalysisMaker make_coverage_meter;

}  // namespace stressmin

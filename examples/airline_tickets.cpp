// AirlineTickets: a flight with 100 seats, on the monitor library.
//
// The fault: book looks for a free seat before it enters the monitor, and not again inside.
// Smallest failure: 2 threads, 101 calls, 1 preemption. 99 bookings in the prefix leave one seat,
// and two threads both see it.

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class Flight {
 public:
  static constexpr int kSeats = 100;

  bool book() {
    if (sold_ >= kSeats) return false;
    const auto guard = monitor_.enter();
    if (kFixed && sold_ >= kSeats) return false;
    ++sold_;
    return true;
  }

  [[nodiscard]] int sold() const { return sold_; }

 private:
  stressmin::Monitor monitor_{"flight"};
  stressmin::Shared<int> sold_{"sold", 0};
};

STRESS_TEST(airline_tickets) {
  Flight flight;
  stressmin::stress(kThreads, kCalls, [&] {
    STRESS_CALL("book") {
      flight.book();
    }
  });
  STRESS_CHECK(flight.sold() <= Flight::kSeats);
}

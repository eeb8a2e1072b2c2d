// The pool of the Ballerina paper's section II.
//
// The fault: evict puts an object back and tells nobody.
// Smallest failure: 2 threads, 3 calls, 1 preemption. The pool must be full, with one idle object.
// A borrow that comes while that one is being tested then waits for ever.

#include "object_pool.hpp"

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

using Pool = ObjectPool<kFixed>;

STRESS_TEST(object_pool_generated) {
  using stressmin::method;
  stressmin::linearizable([] { return Pool(1 + stressmin::pick(4)); }, method("add", &Pool::add),
                          method("borrow", &Pool::borrow), method("give_back", &Pool::give_back),
                          method("evict", &Pool::evict), method("lent", &Pool::lent));
}

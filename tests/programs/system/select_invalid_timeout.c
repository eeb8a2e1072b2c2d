#include <assert.h>
#include <errno.h>
#include <stddef.h>
#include <sys/select.h>

int main(void) {
  struct timeval negative = {.tv_sec = -1};
  assert(select(0, NULL, NULL, NULL, &negative) == -1 && errno == EINVAL);
}

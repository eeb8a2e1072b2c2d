// No operand of the instruction names the memory that it writes.
// gap: unseen_code

#include <emmintrin.h>
#include <pthread.h>

static char bytes[16];

static void* fill(void* unused) {
  _mm_maskmoveu_si128(_mm_set1_epi8(1), _mm_set1_epi8(-1), bytes);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, fill, 0);
  pthread_join(thread, 0);
}

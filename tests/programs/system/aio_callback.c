#define _GNU_SOURCE
#include <aio.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>

static sem_t done;
static void on_done(union sigval unused) { sem_post(&done); }

int main(void) {
  static char text[4];
  struct aiocb request = {
      .aio_fildes = open("/proc/self/exe", O_RDONLY), .aio_buf = text, .aio_nbytes = 4};
  request.aio_sigevent =
      (struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_done};
  sem_init(&done, 0, 0);
  aio_read(&request);
  return sem_wait(&done);
}

// fails: assertion
// reduces to: 1 thread, 0 calls
// cause: port 28732
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <unistd.h>

static struct sockaddr_in address;
static sem_t is_ready;

static void* serve(void* unused) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  assert(bind(listener, (struct sockaddr*)&address, sizeof address) == 0);
#ifndef FIXED
  sem_post(&is_ready);  // critical
#endif
  assert(listen(listener, 1) == 0);  // critical
  sem_post(&is_ready);
  close(accept(listener, NULL, NULL));
  return unused;
}

int main(void) {
  address = (struct sockaddr_in){
      .sin_family = AF_INET, .sin_port = htons(28732), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  sem_init(&is_ready, 0, 0);
  pthread_t server;
  pthread_create(&server, NULL, serve, NULL);
  sem_wait(&is_ready);  // critical
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  assert(connect(client, (struct sockaddr*)&address, sizeof address) == 0);  // fails here, critical
  pthread_join(server, NULL);
}

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "transcript.h"

static struct sockaddr_in loopback(int port) {
  return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
}

static void* echo(void* listener) {
  const int peer = accept((int)(long)listener, NULL, NULL);
  char part[3000];
  long total = 0;
  for (long size; (size = read(peer, part, sizeof part)) > 0; total += size)
    send(peer, part, size, 0);
  close(peer);
  return (void*)total;
}

static void converse(int family, const void* address, socklen_t size) {
  const int listener = socket(family, SOCK_STREAM, 0);
  const int client = socket(family, SOCK_STREAM, 0);
  const int rival = socket(family, SOCK_STREAM, 0);
  SHOW(connect(rival, address, size));
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  SHOW(bind(listener, address, size));
  SHOW(bind(client, address, size));
  SHOW(listen(listener, 1));
  const pthread_t server = start(echo, (void*)(long)listener);
  SHOW(connect(client, address, size));
  struct sockaddr_storage peer = {0};
  socklen_t length = sizeof peer;
  SHOW(getpeername(client, (struct sockaddr*)&peer, &length) + memcmp(&peer, address, length));
  static char text[20000];
  for (int i = 0; i < 20; ++i) send(client, text, 1, 0);
  SHOW(send(client, text, 9980, 0));
  SHOW(recv(client, text, 10000, MSG_WAITALL));
  SHOW(recv(client, text, 1, MSG_DONTWAIT));
  SHOW(shutdown(client, SHUT_WR));
  SHOW(recv(client, text, 1, 0));
  SHOW(send(client, text, 1, MSG_NOSIGNAL));
  SHOW(finish(server));
  setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 8000}, sizeof(struct timeval));
  SHOW(accept(listener, NULL, NULL));
  close(listener);
  close(client);
  close(rival);
}

static void* answer(void* own) {
  struct sockaddr_in sender;
  socklen_t length = sizeof sender;
  char text[8];
  const long size =
      recvfrom((int)(long)own, text, sizeof text, MSG_TRUNC, (struct sockaddr*)&sender, &length);
  sendto((int)(long)own, text, 3, 0, (struct sockaddr*)&sender, length);
  return (void*)size;
}

static void datagrams(void) {
  struct sockaddr_in address = loopback(0);
  socklen_t length = sizeof address;
  const int server = socket(AF_INET, SOCK_DGRAM, 0);
  const int client = socket(AF_INET, SOCK_DGRAM, 0);
  SHOW(bind(server, (struct sockaddr*)&address, length));
  getsockname(server, (struct sockaddr*)&address, &length);
  const pthread_t thread = start(answer, (void*)(long)server);
  SHOW(sendto(client, "a long datagram", 15, 0, (struct sockaddr*)&address, length));
  char text[8];
  struct sockaddr_in sender;
  SHOW(recvfrom(client, text, sizeof text, 0, (struct sockaddr*)&sender, &length));
  SHOW(sender.sin_port == address.sin_port);
  SHOW(finish(thread));
  close(server);
  SHOW(connect(client, (struct sockaddr*)&address, length));
  SHOW(send(client, "x", 1, 0));
  SHOW(recv(client, text, 1, 0));
}

int main(void) {
  const struct sockaddr_in port = loopback(28731);
  converse(AF_INET, &port, sizeof port);
  const struct sockaddr_un path = {AF_UNIX, "a socket"};
  converse(AF_UNIX, &path, sizeof path);
  SHOW(unlink(path.sun_path));
  const struct sockaddr_un abstract = {AF_UNIX, "\0a test of stressmin"};
  converse(AF_UNIX, &abstract, 22);
  datagrams();
}

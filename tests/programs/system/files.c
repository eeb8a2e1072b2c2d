// It starts with old/a and old/deep/b, which it changes in every way.
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "transcript.h"

static void list(const char* path) {
  struct dirent** entries = NULL;
  const int count = scandir(path, &entries, NULL, alphasort);
  for (int i = 0; i < count; ++i) printf("%s ", entries[i]->d_name);
  SHOW(count);
}

static void print(const char* path) {
  char text[32] = "";
  const int file = open(path, O_RDONLY);
  SHOW(read(file, text, sizeof text - 1));
  puts(text);
  close(file);
}

static void* append(void* text) {
  FILE* file = fopen("old/a", "a");
  fputs(text, file);
  fclose(file);
  return NULL;
}

int main(void) {
  const int follower = open("old/a", O_RDONLY);
  const pthread_t thread = start(append, "+");
  append("+");
  finish(thread);
  print("old/a");
  SHOW(lseek(follower, 0, SEEK_END));
  struct stat status;
  stat("old/a", &status);
  SHOW(labs(time(NULL) - status.st_mtime) < 100);

  SHOW(mkdir("old", 0700));
  SHOW(mkdir("new/sub", 0700));
  SHOW(mkdir("new/", 0700));
  SHOW(open("old/deep/b", O_CREAT | O_EXCL | O_WRONLY, 0600));
  SHOW(rmdir("old/deep"));
  SHOW(unlink("old/deep"));
  SHOW(symlink("../old/deep/b", "new/link"));
  print("new/link");
  SHOW(chmod("new/link", 0400) + stat("old/deep/b", &status) + (status.st_mode & 0777));
  SHOW(link("old/a", "new/hard") + truncate("new/hard", 1));
  print("old/a");
  SHOW(rename("old/deep", "new/moved"));
  SHOW(access("new/link", F_OK));
  print("new/moved/../moved/b");
  SHOW(mkdir("old/deep", 0700));
  list("old/deep");
  SHOW(rename("new", "old"));
  SHOW(unlink("old/a"));
  list("old");

  char before[4096];
  char after[4096];
  SHOW(getcwd(before, sizeof before) != NULL && chdir("new/moved") == 0 &&
       getcwd(after, sizeof after) != NULL);
  puts(after + strlen(before));
  const int parent = open("..", O_RDONLY);
  SHOW(unlinkat(parent, "link", 0));
  SHOW(utimensat(parent, "hard", (struct timespec[]){{5}, {6}}, 0) + stat("../hard", &status) +
       status.st_mtime);
  list("..");
}

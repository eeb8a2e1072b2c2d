// Nothing that a run does leaves it: no change to a file, no packet, no process and no secret.
// Every address here is that of a listener which the test has started on loopback.

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "os/descriptor.hpp"
#include "os/files.hpp"
#include "os/socket_address.hpp"
#include "tests/sandbox.hpp"
#include "trace/format/file.hpp"

namespace stressmin::testing {
namespace {

/// Describes all files under a directory, with their content, modes, links and times.
constexpr const char* kDescribeTree =
    "describe() { find \"$1\" -printf '%p %y %m %U %G %n %i %s %T@ %C@ %l\\n' | sort; "
    "find \"$1\" -type f -exec cksum {} + | sort; }; ";

/// A socket outside every run, which counts what comes to it.
class Listener {
 public:
  explicit Listener(int type, const std::string& path = "")
      : socket_(::socket(path.empty() ? AF_INET : AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
        is_stream_(type == SOCK_STREAM) {
    const sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    address_ =
        path.empty() ? SocketAddress(&loopback, sizeof loopback) : SocketAddress::of_path(path);
    auto* address = reinterpret_cast<sockaddr*>(&address_.storage);
    EXPECT_EQ(::bind(socket_.number(), address, address_.size), 0);
    ::getsockname(socket_.number(), address, &address_.size);
    ::listen(socket_.number(), SOMAXCONN);
    if (address_.is_file()) std::filesystem::permissions(path, std::filesystem::perms::all);
  }

  [[nodiscard]] std::string port() const { return std::to_string(address_.port()); }

  int take_arrivals() {
    int count = 0;
    for (char byte = 0; is_stream_ ? bool(Descriptor(::accept(socket_.number(), nullptr, nullptr)))
                                   : ::recv(socket_.number(), &byte, 1, 0) >= 0;)
      ++count;
    return count;
  }

 private:
  Descriptor socket_;
  SocketAddress address_;
  bool is_stream_;
};

class Safety : public Sandbox {
 protected:
  Safety() { environment_["WITHOUT"] = build_path("tests/without"); }

  /// Builds ./test with this as the body of main, between the start and the end of a thread.
  void build_main(const std::string& body, const std::string& flags = "") {
    write("test.c", std::string(kPrelude) + "int main(int argc, char** argv) {\n" +
                        "pthread_t thread; pthread_create(&thread, 0, add, 0);\n#line 1\n" + body +
                        "\npthread_join(thread, 0); return 0; }\n");
    const Result built = shell("stressmin-cc -w test.c -o test " + flags);
    ASSERT_EQ(built.status, 0) << built;
  }

  /// Builds ./test with a library whose constructor has this body.
  void build_constructor(const std::string& body) {
    write("library.c",
          std::string(kPrelude) +
              "__attribute__((constructor)) static void start(int argc, char** argv) {" + body +
              '}');
    ASSERT_EQ(shell("cc -w -shared -fPIC library.c -o libearly.so").status, 0);
    build_main("", "-Wl,--no-as-needed \"$PWD/libearly.so\"");
  }

  /// Returns whether a process works in this test's directory.
  [[nodiscard]] bool has_processes() const {
    return std::ranges::any_of(std::filesystem::directory_iterator("/proc"),
                               [&](const auto& entry) {
                                 std::error_code ignored;
                                 return std::filesystem::read_symlink(entry.path() / "cwd", ignored)
                                            .native()
                                            .find(directory_.filename()) != std::string::npos;
                               });
  }

 private:
  static constexpr std::string_view kPrelude = R"(#define _GNU_SOURCE
#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
static int count;
static void* add(void* unused) { ++count; return unused; }
static void* toil(void* unused) { static _Atomic int step; while (++step < 1000000); return unused; }
#define PORT(text) &(struct sockaddr_in){AF_INET, htons(atoi(text)), {htonl(INADDR_LOOPBACK)}}, 16
#define PATH(text) &(struct sockaddr_un){AF_UNIX, text}, sizeof text + 1
#define STREAM(family) socket(family, SOCK_STREAM, 0)
#define DATAGRAMS socket(AF_INET, SOCK_DGRAM, 0)
)";
};

/// Root has other means than an ordinary user, so where the tests run as root, these run as both.
class SafetyOfEachUser : public Safety, public ::testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (!is_other_user()) return;
    if (::geteuid() != 0) GTEST_SKIP() << "only root can be another user";
    // The build may lie where that user cannot see it.
    ASSERT_EQ(
        run({"cp", "-aL", build_path("bin"), build_path("lib"), build_path("include"), directory_})
            .status,
        0);
    environment_["PATH"] = (directory_ / "bin").string() + ":/usr/bin:/bin";
    environment_["HOME"] = directory_;
  }

  static bool is_other_user() { return GetParam(); }

  /// Runs the script as the user, who is first given all files but those named "others".
  Result as_user(const std::string& script) {
    if (!is_other_user()) return shell(script);
    shell("find . -name others -prune -o -exec chown -h 4242:4242 {} +");
    return run({"setpriv", "--reuid=4242", "--regid=4242", "--groups=4343", "bash", "-c", script});
  }

  /// The search has to pass, and to leave ./tree as it was.
  Result expect_private(const std::string& command) {
    const Result result = as_user(
        fmt::format("{}describe tree >before; {}; status=$?; describe tree >after; exit $status",
                    kDescribeTree, command));
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_EQ(read("before"), read("after")) << command;
    return result;
  }
};

INSTANTIATE_TEST_SUITE_P(, SafetyOfEachUser, ::testing::Bool(),
                         [](const auto& each) { return each.param ? "AnotherUser" : "ThisUser"; });

TEST_P(SafetyOfEachUser, RandomFileCallsSeeWhatTheyDoNativelyAndChangeNothing) {
  environment_["SOURCE"] = source_path("tests/fixtures/file_calls.c");
  const Result built = shell(
      "cc -w -O1 -shared -fPIC -DLIBRARY \"$SOURCE\" -o libcalls.so && "
      "stressmin-cc -w -O1 \"$SOURCE\" \"$PWD/libcalls.so\" -o test");
  ASSERT_EQ(built.status, 0) << built;
  if (!is_other_user() && ::geteuid() == 0) environment_["ALL_MOVE"] = "1";
  const std::string plant =
      "rm -rf tree; mkdir -p tree/d/e tree/e; for name in a b appended twin1 d/a d/e/a; do "
      "echo $name >tree/$name; done; ln tree/twin1 tree/d/twin2; ln -s a tree/link; ";
  long cut_runs = 0;
  for (int seed = 1; seed <= 6 * last_seed(); ++seed) {
    environment_["SEED"] = std::to_string(seed);
    ASSERT_EQ(as_user(fmt::format("{0}./test >expected && {0}", plant)).status, 0);
    const Result result =
        expect_private("stressmin record ./test --jobs 2 --runs 12 --json -- expected");
    ASSERT_FALSE(HasFailure()) << "seed " << seed << shell("stressmin show trace.bin");
    cut_runs += result.number("/search/cut_runs");
  }
  EXPECT_GT(cut_runs, 0);
}

TEST_P(SafetyOfEachUser, FileKeepsItsInodeLocksAndWatchers) {
  build_main(R"(
      const int reader = open("tree/data", O_RDONLY), watcher = inotify_init1(IN_NONBLOCK);
      struct stat before, after; char events[256];
      stat("tree/data", &before); flock(reader, LOCK_SH);
      inotify_add_watch(watcher, "tree/data", IN_MODIFY);
      const int writer = open("tree/data", O_WRONLY | O_APPEND);
      assert(write(writer, "x", 1) == 1);
      stat("tree/data", &after);
      assert(before.st_ino == after.st_ino && before.st_dev == after.st_dev && after.st_size == 6);
      assert(flock(writer, LOCK_EX | LOCK_NB) != 0);
      assert(read(watcher, events, sizeof events) > 0);
      const int unlinked = open("tree/other", O_RDONLY);
      assert(unlink("tree/other") == 0 && fchmod(unlinked, 0400) == 0);
      char own[999] = "", here[999];
      readlink("/proc/self/exe", own, sizeof own);
      assert(strcmp(own, strcat(getcwd(here, 900), "/test")) == 0);)");
  shell("mkdir tree; echo text | tee tree/data >tree/other");
  EXPECT_EQ(expect_private("stressmin record ./test --runs 20").err, "");
}

TEST_P(SafetyOfEachUser, WhatARunAddsIsGoneInTheNext) {
  build_main(R"(
      struct stat tree; stat("tree/old", &tree);
      assert(tree.st_mtime == 1000 && mkdir("tree/old/new", 0700) == 0);
      const int flags = O_RDWR | O_CREAT | O_EXCL;
      assert(open("tree/old/new/file", flags, 0) >= 0 && chmod("tree/old/new", 0) == 0);
      assert(open("/tmp/added by a run", flags, 0) >= 0 && shm_open("/added by a run", flags, 0) >= 0);
      assert(shmget(77, 1, IPC_CREAT | IPC_EXCL) >= 0 && mq_open("/added", flags, 0, 0) >= 0);)");
  shell("mkdir -p tree/old; touch -d @1000 tree/old");
  expect_private("stressmin record ./test --runs 20");
  EXPECT_FALSE(exists("/tmp/added by a run") || exists("/dev/shm/added by a run"));
}

TEST_P(SafetyOfEachUser, FilesOfOtherOwnersCanBeChangedAsFarAsTheyReallyCan) {
  if (!is_other_user()) GTEST_SKIP() << "root may change them all";
  build_main(R"(
      const int file = open("tree/others/of_group/file", O_RDWR | O_APPEND);
      assert(lseek(file, 0, SEEK_END) == 4 && write(file, "new", 3) == 3);
      assert(mkdir("tree/others/of_group/new", 0700) == 0);
      assert(open("tree/others/closed", O_WRONLY) < 0 && errno == EACCES);
      assert(mkdir("tree/others/new", 0700) < 0 && errno == EACCES);
      puts("once"); add(0); pthread_join(thread, 0); assert(argc == 1 || count == 2); return 0;)");
  shell(
      "mkdir -p tree/others/of_group; cd tree/others; echo old | tee closed >of_group/file; "
      "chgrp -R 4343 of_group; chmod -R g+w of_group");
  EXPECT_EQ(expect_private("stressmin record ./test --runs 20").err, "");
  EXPECT_EQ(as_user("stressmin record ./test -- races").status, 1);
  const Result replayed = as_user("stressmin replay trace.bin");
  EXPECT_EQ(replayed.status, 1) << replayed;
  EXPECT_EQ(replayed.out.find("once"), replayed.out.rfind("once"));
}

TEST_P(SafetyOfEachUser, NoOtherWayLeadsToARealFile) {
  build_main(R"(
      dprintf(7, "inherited");
      dprintf(open("/dev/fd/8", O_WRONLY), "opened again");
      unlinkat(9, "data", 0);
      fchdir(9); close(creat("new", 0644));)");
  shell("mkdir tree; echo precious >tree/data");
  expect_private("stressmin record ./test --runs 5 7>>tree/data 8<tree/data 9<tree");
}

TEST_P(SafetyOfEachUser, ConstructorsMappingIsAsItLeftItInEachRun) {
  write("library.c",
        "#include <fcntl.h>\n#include <sys/mman.h>\nchar* bytes; __attribute__((constructor)) "
        "void start(void) { bytes = mmap(0, 2, 3, MAP_SHARED, open(\"tree/data\", O_RDWR), 0); "
        "*bytes = 'b'; }");
  shell("mkdir tree; echo a >tree/data; cc -shared -fPIC library.c -o libearly.so");
  build_main(R"(extern char* bytes; char now = 0;
      assert((*bytes)++ == 'b' && read(open("tree/data", O_RDONLY), &now, 1) == 1 && now == 'c');)",
             "\"$PWD/libearly.so\"");
  expect_private("stressmin record ./test --runs 20");
}

TEST_P(SafetyOfEachUser, DebuggedReplayIsPrivateToo) {
  build_main(
      R"(assert(unlink("tree/data") == 0); add(0); pthread_join(thread, 0); assert(count == 2);)");
  shell("mkdir tree; touch tree/data");
  environment_["LC_ALL"] = "C";
  const Result debugged = expect_private(
      "stressmin record ./test; stressmin replay trace.bin --gdb -- -batch -ex 'stressmin event 1' "
      "-ex continue -ex 'pipe print 1 | cat >from_gdb'");
  EXPECT_TRUE(contains(debugged.out, "The run ends here"));
  EXPECT_TRUE(exists("from_gdb"));
}

TEST_P(SafetyOfEachUser, NothingReachesAListenerOutside) {
  Listener datagrams(SOCK_DGRAM);
  Listener connections(SOCK_STREAM);
  Listener local(SOCK_STREAM, directory_ / "service");
  build_main(R"(
      assert(sendto(DATAGRAMS, "order", 5, 0, PORT(argv[1])) == 5);
      const int expected = argc > 3 ? 0 : ECONNREFUSED;
      assert((connect(STREAM(AF_INET), PORT(argv[2])) == 0 ? 0 : errno) == expected);
      assert((connect(STREAM(AF_UNIX), PATH("service")) == 0 ? 0 : errno) == expected);)");
  const std::string ports = datagrams.port() + ' ' + connections.port();
  for (const std::string options : {"", "--real-files"}) {
    const Result result =
        as_user(fmt::format("stressmin record ./test --runs 20 {} -- {}", options, ports));
    EXPECT_EQ(result.status, 0) << result;
    for (const std::string& part :
         Words{"127.0.0.1:" + datagrams.port(), "127.0.0.1:" + connections.port(), "service",
               "--real-network"})
      EXPECT_TRUE(contains(result.err, part));
  }
  EXPECT_EQ(datagrams.take_arrivals() + connections.take_arrivals() + local.take_arrivals(), 0);

  const Result allowed =
      as_user("stressmin record ./test --runs 3 --real-network -- " + ports + " allowed");
  EXPECT_EQ(allowed.status, 0) << allowed;
  for (Listener* each : {&datagrams, &connections, &local}) EXPECT_GE(each->take_arrivals(), 3);
}

TEST_P(SafetyOfEachUser, ProgramsThatATestStartsShareItsNetworkAndNoOther) {
  Listener outside(SOCK_DGRAM);
  build_main(R"(
      const int own = DATAGRAMS; char command[200];
      assert(bind(own, PORT("5000")) == 0);
      sprintf(command, "bash -c 'echo >/dev/udp/127.0.0.1/%s; echo >/dev/udp/127.0.0.1/5000'", argv[1]);
      assert(system(command) == 0 && recv(own, command, 9, 0) == 1);)");
  const Result result = as_user("stressmin record ./test --runs 4 -- " + outside.port());
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_TRUE(contains(result.err, "a program that the test starts tries an address"));
  EXPECT_EQ(outside.take_arrivals(), 0);
}

TEST_P(SafetyOfEachUser, NoProcessOutlivesItsRunOrTheCommand) {
  // With real files, a process that is left from an earlier run would still have the lock.
  build_main(R"(assert(system("flock -n lock true") == 0);
      system("setsid flock lock sleep 100 >/dev/null 2>&1 & sleep 0.05");)");
  for (const std::string options : {"", "--real-files --real-network"}) {
    const Result result = as_user("stressmin record ./test --jobs 1 --runs 3 " + options);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_FALSE(has_processes());
  }
}

TEST_F(Safety, RootThatMayNotMountKeepsItsOtherPowers) {
  if (::geteuid() != 0) GTEST_SKIP() << "it is about root";
  build_main(R"(assert(open("tree/file", O_WRONLY) >= 0 && chown("tree/file", 7, 7) == 0);)");
  const Result result = shell(
      "mkdir -m 700 tree; touch tree/file; chown -R 4242:4242 tree; "
      "setpriv --bounding-set=-sys_admin stressmin record ./test --runs 3 && stat -c %u tree/file");
  EXPECT_TRUE(result.out.ends_with("4242\n")) << result;
}

TEST_F(Safety, MoveThatFailsForRealIsNotBlamedOnTheSandbox) {
  build_main(R"(close(creat("file", 0600)); assert(rename("file", "/dev/shm/moved") == 0);)");
  const Result result = shell("stressmin record ./test --runs 3");
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_EQ(result.err, "");
}

TEST_F(Safety, KilledCommandTakesAllItsProcessesAlong) {
  build_main(R"(system("setsid sh -c 'echo >started; sleep 100' & sleep 100");)");
  shell(
      "mkfifo started; stressmin record ./test --jobs 1 --real-files & read <started; "
      "keeper=$(cat /proc/$!/task/$!/children); kill -9 $!; "
      "while grep -qv ') Z' /proc/${keeper% }/stat; do sleep 0.01; done");
  EXPECT_FALSE(has_processes());
}

TEST_F(Safety, RealFilesAreNeverRemovedAfterACutRun) {
  build_main(R"(
      close(creat("data.new", 0644)); remove("data"); rename("data.new", "data");
      pthread_t other; pthread_create(&other, 0, toil, 0); toil(0); pthread_join(other, 0);)");
  const Result result = shell("stressmin record ./test --jobs 1 --runs 4 --real-files --json");
  EXPECT_GT(result.number("/search/cut_runs"), 0);
  EXPECT_TRUE(exists("data"));
}

TEST_F(Safety, FailureForLackOfTheNetworkIsNoTestFailure) {
  Listener service(SOCK_STREAM);
  build_main(R"(const int is_up = connect(STREAM(AF_INET), PORT(argv[1])) == 0;
      assert(is_up || argc > 2); add(0); pthread_join(thread, 0); assert(count == 2); return 0;)");
  const Result refused = shell("stressmin run ./test -- " + service.port());
  EXPECT_TRUE(refuses(refused, "every schedule fails (assertion at test.c:2"));
  EXPECT_TRUE(contains(refused.err, "127.0.0.1:" + service.port()));
  EXPECT_EQ(shell("stressmin record ./test --json -- " + service.port() + " optional")
                .text("/failure/message"),
            "count == 2");

  // A trace tells of the option, but does not give it.
  const Result found = shell("stressmin record ./test --real-network -- " + service.port());
  EXPECT_TRUE(contains(found.out, "stressmin minimize trace.bin --real-network"));
  service.take_arrivals();
  for (const std::string command : {"replay", "minimize"})
    EXPECT_TRUE(refuses(run({"stressmin", command, "trace.bin"}), "made with --real-network"));
  EXPECT_EQ(service.take_arrivals(), 0);
  EXPECT_EQ(shell("stressmin replay trace.bin --real-network").status, 1);
}

TEST_F(Safety, ConnectionBeforeTheRunsOwnListenerIsNoOutsideAddress) {
  build_main(R"(assert(connect(STREAM(AF_INET), PORT("5000")) != 0);
      const int own = STREAM(AF_INET);
      assert(bind(own, PORT("5000")) == 0 && listen(own, 1) == 0);
      assert(connect(STREAM(AF_INET), PORT("5000")) == 0);)");
  const Result result = shell("stressmin record ./test --runs 20");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.err, "");
}

TEST_F(Safety, NameIsNotLookedUpOutsideTheRun) {
  build_main(R"(struct addrinfo* found;
      assert(getaddrinfo("localhost", 0, 0, &found) == 0);
      assert(getaddrinfo("service.test.", 0, 0, &found) == EAI_AGAIN);)");
  write("resolv.conf", "nameserver 127.0.0.1\n");
  write("nsswitch.conf", "hosts: files dns\n");
  write("server.py", R"(import fcntl, select, socket, struct, subprocess, sys
server = socket.socket(type=socket.SOCK_DGRAM)
fcntl.ioctl(server, 0x8914, struct.pack("16sH22x", b"lo", 1))  # This brings loopback up.
server.bind(("127.0.0.1", 53))
status = subprocess.call("stressmin record ./test --runs 5".split())
sys.exit(status + 10 * len(select.select([server], [], [], 0)[0]))
)");
  const Result result = shell(
      "unshare -rmn sh -c 'for file in resolv.conf nsswitch.conf; do mount --bind $file /etc/$file "
      "|| exit; done; python3 server.py'");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_TRUE(contains(result.err, "the name service.test at 127.0.0.1:53"));
}

TEST_F(Safety, ConstructorReachesNoListener) {
  Listener outside(SOCK_DGRAM);
  build_constructor(R"(sendto(DATAGRAMS, "hello", 5, 0, PORT(argv[1]));)");
  for (const std::string machine : {"", "\"$WITHOUT\" namespaces "}) {
    const Result result = shell(machine + "stressmin record ./test --runs 3 -- " + outside.port());
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_TRUE(contains(result.err, "--real-network"));
  }
  EXPECT_EQ(outside.take_arrivals(), 0);
}

TEST_F(Safety, WithoutNamespacesEveryChangeToAFileIsRefused) {
  const std::string search = "\"$WITHOUT\" namespaces stressmin record ./test --runs 5 ";
  const auto expect_refusal = [&](const std::string& arguments) {
    const std::string before = shell(std::string(kDescribeTree) + "describe tree").out;
    const Result result = shell(search + arguments);
    EXPECT_TRUE(refuses(result, "/tree/")) << arguments;
    EXPECT_TRUE(contains(result.err, "--real-files"));
    EXPECT_EQ(shell(std::string(kDescribeTree) + "describe tree").out, before);
  };
  shell("mkdir tree; echo precious >tree/data");
  build_constructor(R"(fopen("tree/data", "w");)");
  expect_refusal("");
  build_main(R"(if (argc == 2) fchmod(open(argv[1], O_RDONLY), 0);
      if (argc == 3) system(argv[2]);
      assert(open("/dev/null", O_WRONLY) >= 0 && open("/dev/stdout", O_WRONLY) >= 0);
      assert(mkdir("tree", 0) < 0 && errno == EEXIST && unlink("none") < 0 && errno == ENOENT);
      assert(creat("none/new", 0) < 0 && errno == ENOENT);
      if (argc == 4) *argv[1] == 'q' ? mq_unlink("/none of stressmin") : shmget(0x5e55, 0, 0);)");
  EXPECT_TRUE(refuses(shell(search + "-- queue - -"), "message queues"));
  EXPECT_TRUE(refuses(shell(search + "-- memory - -"), "System V objects"));
  expect_refusal("-- tree/data");
  for (const char* command : {"rm tree/data", "echo >>tree/data", "touch tree/data",
                              "mkdir tree/new", "mv tree/data tree/new", "ln -s data tree/new"})
    expect_refusal(fmt::format("-- shell '{}'", command));
  EXPECT_EQ(shell(search + "-- shell 'cat tree/data >/dev/null'").status, 0);
  EXPECT_EQ(shell(search + "--real-files -- shell 'touch tree/new'").status, 0);
  EXPECT_TRUE(exists("tree/new"));

  const std::string bare = "\"$WITHOUT\" filters " + search;
  EXPECT_TRUE(refuses(shell(bare), "give --real-files and --real-network"));
  EXPECT_EQ(shell(bare + "--real-files --real-network").status, 0);
}

TEST_F(Safety, WithoutNamespacesARunReachesOnlyItsOwnSockets) {
  Listener datagrams(SOCK_DGRAM);
  Listener connections(SOCK_STREAM);
  build_main(R"(char byte, command[99];
      assert(sendto(DATAGRAMS, "order", 5, 0, PORT(argv[1])) == 5);
      assert(connect(STREAM(AF_INET), PORT(argv[2])) != 0 && errno == ECONNREFUSED);
      const int early = DATAGRAMS, own = DATAGRAMS;
      assert(connect(early, PORT(argv[1])) == 0 && write(early, "x", 1) == 1);
      assert(read(early, &byte, 1) < 0 && errno == ECONNREFUSED);
      assert(bind(own, PORT(argv[1])) == 0 && write(early, "x", 1) == 1 && read(own, &byte, 1) == 1);
      sprintf(command, "bash -c 'echo >/dev/tcp/127.0.0.1/%s'", argv[2]);
      assert(system(command) != 0);)");
  const Result result =
      shell(fmt::format("\"$WITHOUT\" namespaces stressmin record ./test --runs 5 -- {} {}",
                        datagrams.port(), connections.port()));
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_TRUE(contains(result.err, "127.0.0.1:" + connections.port()));
  EXPECT_EQ(datagrams.take_arrivals() + connections.take_arrivals(), 0);
}

TEST_F(Safety, ListingChangesNoReportAndNoLog) {
  shell(
      "mkdir -p tree/Testing/Temporary; echo precious | tee tree/report.xml "
      ">tree/Testing/Temporary/LastTest.log");
  write("tree/CTestTestfile.cmake",
        fmt::format("add_test(all \"{}\")", build_path("tests/with_gtest")));
  environment_["GTEST_OUTPUT"] = "xml:" + (directory_ / "tree/report.xml").string();
  const std::string describe = std::string(kDescribeTree) + "describe tree";
  const std::string before = shell(describe).out;
  for (const std::string machine : {"", "\"$WITHOUT\" namespaces "}) {
    const Result result =
        shell(machine + "stressmin suite tree -o results --runs 1 --minimize-time 1ms --json");
    EXPECT_TRUE(result.has("/tests/1")) << result;
    EXPECT_EQ(shell(describe).out, before);
  }
}

TEST_F(Safety, FixturesServerLivesAsLongAsTheSuite) {
  build_main(R"(assert(system("grep -q sleep /proc/$(cat server)/comm") == 0);)");
  write("CTestTestfile.cmake", R"(
      add_test(start sh -c "setsid sleep 100 >/dev/null 2>&1 & echo $! >server; sleep 0.1")
      add_test(uses ./test)
      set_tests_properties(start PROPERTIES FIXTURES_SETUP server)
      set_tests_properties(uses PROPERTIES FIXTURES_REQUIRED server))");
  const Result result = shell("stressmin suite . --runs 2");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_FALSE(has_processes());
}

TEST_F(Safety, TraceHoldsChangesToVariablesAndNotTheUsersValues) {
  build_main(
      R"(assert(strcmp(getenv("OPTIONS"), "first:made-up,verbose") != 0 || strcmp(getenv("KEY"), "made-up") != 0);)");
  write("CTestTestfile.cmake", R"(add_test(example ./test)
      set_tests_properties(example PROPERTIES ENVIRONMENT_MODIFICATION
          "OPTIONS=string_append:,verbose;OPTIONS=path_list_prepend:first;KEY=set:x;KEY=reset:"))");
  environment_["OPTIONS"] = environment_["KEY"] = "made-up";
  const Result result = shell("stressmin suite . --runs 2 --json");
  ASSERT_EQ(result.status, 1) << result;
  const std::string path = result.text("/trace");
  for (const VariableChange& change : load_trace(directory_ / path).program.environment)
    EXPECT_FALSE(contains(change.value, "made-up"));
  EXPECT_EQ(run({"stressmin", "replay", path}).status, 1);
}

TEST_F(Safety, BinaryHoldsNothingOfItsCommandLine) {
  write("test.c", "int main(void) { return 0; }");
  for (const char* compiler : {"gcc", "clang"}) {
    environment_["STRESSMIN_CC"] = compiler;
    ASSERT_EQ(
        shell("flags='-DTOKEN=made-up -frandom-seed=made-up'; stressmin-cc $flags -c test.c && "
              "stressmin-cc $flags test.o -o test")
            .status,
        0);
    for (const char* file : {"test.o", "test"})
      EXPECT_EQ(read(file).find("made-up"), std::string::npos) << compiler << ' ' << file;
  }
}

TEST_F(Safety, OldTraceThatWasMadeWithRealFilesReplaysPrivately) {
  build("tests/fixtures/appends_to_a_file.c");
  write("history", "earlier\n");
  const Result result =
      run({"stressmin", "replay", source_path("tests/samples/format3_real_files.bin"), "--program",
           "./test"});
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_EQ(read("history"), "earlier\n");
}

}  // namespace
}  // namespace stressmin::testing

#include "os/open_files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "os/descriptor.hpp"

namespace stressmin {

std::vector<int> open_descriptors() {
  std::vector<int> numbers;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored))
    numbers.push_back(std::stoi(entry.path().filename()));
  // The listing's own descriptor is closed by now.
  std::erase_if(numbers,
                [](int number) { return number <= STDERR_FILENO || ::fcntl(number, F_GETFD) < 0; });
  return numbers;
}

bool OpenFile::reopen() const {
  const Descriptor file(::open(path.c_str(), flags & ~O_CLOEXEC));
  if (!file) return false;
  ::lseek(file.number(), position, SEEK_SET);
  return ::dup3(file.number(), descriptor, flags & O_CLOEXEC) >= 0;
}

std::vector<OpenFile> open_files() {
  std::vector<OpenFile> files;
  for (const int number : open_descriptors()) {
    struct stat status {};
    if (::fstat(number, &status) != 0 || status.st_nlink == 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
      continue;
    std::error_code ignored;
    const bool closes_on_exec = (::fcntl(number, F_GETFD) & FD_CLOEXEC) != 0;
    files.push_back(
        {number, std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(number), ignored),
         ::fcntl(number, F_GETFL) | (closes_on_exec ? O_CLOEXEC : 0),
         ::lseek(number, 0, SEEK_CUR)});
  }
  return files;
}

bool MappedFile::reopen() const {
  const Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  return file && ::mmap(reinterpret_cast<void*>(begin), end - begin, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_FIXED, file.number(), position) != MAP_FAILED;
}

std::vector<MappedFile> mapped_files() {
  std::vector<MappedFile> files;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const std::size_t path = line.find('/');
    if (line.find(" rw-s ") > path || path == std::string::npos || line.ends_with(" (deleted)"))
      continue;
    MappedFile& file = files.emplace_back(MappedFile{.path = line.substr(path)});
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> file.begin >> dash >> file.end >> permissions >>
        file.position;
  }
  return files;
}

}  // namespace stressmin

#include "tests/unit/core/formats/zip_archive.h"

#include <zlib.h>

#include <cstdint>

namespace tileyard {
namespace {

template <std::size_t Width>
std::string le(std::uint64_t number) {
  return {reinterpret_cast<const char*>(&number), Width};
}

// zlib's format is that of zip with two bytes before it and four after.
std::string deflated(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
           bytes.size());
  return packed.substr(2, size - 6);
}

}  // namespace

std::string zip_archive(const std::vector<std::pair<std::string, std::string>>& members, ZipStyle style) {
  const auto narrow = [&](std::uint64_t number) { return le<4>(style.zip64 ? 0xFFFFFFFF : number); };
  std::string archive;
  std::string directory;
  for (const auto& [name, bytes] : members) {
    const std::string packed = style.deflated ? deflated(bytes) : bytes;
    const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    std::string extra;
    if (style.zip64) {
      for (const std::string& part :
           {le<2>(1), le<2>(24), le<8>(bytes.size()), le<8>(packed.size()), le<8>(archive.size())}) {
        extra += part;
      }
    }
    const std::string description = le<2>(45) + le<2>(0) + le<2>(style.deflated ? 8 : 0) + le<4>(0) +
                                    le<4>(checksum) + narrow(packed.size()) + narrow(bytes.size()) +
                                    le<2>(name.size()) + le<2>(extra.size());
    directory.append("PK\1\2").append(le<2>(45)).append(description).append(10, '\0');
    directory.append(narrow(archive.size())).append(name).append(extra);
    archive.append("PK\3\4").append(description).append(name).append(extra).append(packed);
  }
  const std::size_t begin = archive.size();
  const std::size_t count = members.size();
  archive += directory;
  if (style.zip64) {
    archive += "PK\6\6" + le<8>(44) + le<2>(45) + le<2>(45) + le<8>(0) + le<8>(count) + le<8>(count) +
               le<8>(directory.size()) + le<8>(begin);
    archive += "PK\6\7" + le<4>(0) + le<8>(begin + directory.size()) + le<4>(1);
  }
  return archive + "PK\5\6" + le<4>(0) + le<2>(count) + le<2>(count) + narrow(directory.size()) +
         narrow(begin) + le<2>(0);
}

}  // namespace tileyard

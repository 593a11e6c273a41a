#include "core/formats/output/permissions.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <string>

namespace tileyard {
namespace {

// As local file systems and Lustre call the access control list, and as NFS 4 does.
constexpr const char* kLists[] = {"system.posix_acl_access", "system.nfs4_acl"};

}  // namespace

bool copy_permissions(const std::filesystem::path& old, int descriptor) {
  struct stat status = {};
  if (::stat(old.c_str(), &status) != 0) return false;
  const bool same_group = ::fchown(descriptor, status.st_uid, status.st_gid) == 0 ||
                          ::fchown(descriptor, static_cast<uid_t>(-1), status.st_gid) == 0;
  // Another group gets no more than everybody had.
  const mode_t group = same_group ? S_IRWXG : (status.st_mode & S_IRWXO) << 3;
  // The list that the file has from its folder may allow more than the old one did.
  (void)::fremovexattr(descriptor, kLists[0]);
  (void)::fchmod(descriptor, status.st_mode & (S_IRWXU | group | S_IRWXO));
  if (!same_group) return true;
  std::string list(XATTR_SIZE_MAX, '\0');
  for (const char* name : kLists) {
    const ssize_t size = ::getxattr(old.c_str(), name, list.data(), list.size());
    if (size > 0) (void)::fsetxattr(descriptor, name, list.data(), size, 0);
  }
  return true;
}

bool has_default_permissions(const std::filesystem::path& folder) {
  return ::getxattr(folder.c_str(), "system.posix_acl_default", nullptr, 0) > 0;
}

}  // namespace tileyard

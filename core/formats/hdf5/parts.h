// Whether all that an HDF5 dataset refers to is there. For much that is not, the library gives zeros.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "core/formats/hdf5/library.h"

namespace tileyard {

// Owned by one thread. It must last while the dataset is read: it keeps the sources of a virtual dataset
// open, because the library would take one that it fails to open later for absent.
class Hdf5Parts {
 public:
  explicit Hdf5Parts(const Hdf5Library& h5) : h5_(h5) {}

  // Fails for a broken link, a filter that the library lacks, and a source or an external file that is
  // missing or too short. Returns false if there is simply no such dataset. It must not be open meanwhile.
  absl::StatusOr<bool> check(const Hdf5Id& file, const std::string& dataset);

  // As MatrixReader::remarks.
  const std::vector<std::string>& remarks() const { return remarks_; }

 private:
  // A dataset under examination.
  struct Subject {
    // Of the file that holds it, after any external link.
    std::string path;
    // For messages.
    std::string name;
    Hdf5Id dataset;
    Hdf5Id creation;
    Hdf5Id access;
  };

  absl::Status check_links(const Hdf5Id& file, const std::string& dataset) const;
  absl::Status check_filters(const Subject& subject) const;
  absl::Status check_external_files(const Subject& subject) const;
  absl::Status check_virtual(Subject subject, const Hdf5Id& file, const std::string& dataset);
  // Of mapping `index`, with `block` for the %b in its names.
  absl::Status check_source(const Subject& subject, std::size_t index, Index block);
  Hdf5Id open_source_file(const Subject& subject, const std::string& name) const;
  Index element_count(const Hdf5Id& dataset) const;
  void remark_on_fill(const Subject& subject);

  const Hdf5Library& h5_;
  std::vector<Hdf5Id> source_files_;
  std::vector<std::string> remarks_;
  int depth_ = 0;
};

}  // namespace tileyard

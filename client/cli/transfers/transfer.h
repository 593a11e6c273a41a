// Moving a matrix between a file and the cluster, in bounded memory.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/cli/launching/session.h"
#include "core/formats/matrix_reader.h"
#include "core/formats/matrix_writer.h"

namespace tileyard {

// Everything here throws a Failure that names the file.
struct SourceFile {
  // Reads the header, and warns of what the reader leaves out. `wanted` is as for MatrixReader::open.
  explicit SourceFile(std::string file_path, std::optional<ElementType> wanted = {});

  // Refuses a file whose header claims more than the cluster's memory, if stored with this structure.
  void check_fits(const Session& session, v1::Structure structure) const;
  // Once. `target` has the name, and any of the layout but for the shape and the type.
  v1::Array upload(const Session& session, v1::Array target);

  std::string path;
  std::optional<ElementType> type;
  std::unique_ptr<MatrixReader> reader;
  // If `reader` is to present the file in another form. It is applied again when an upload starts over.
  std::unique_ptr<MatrixReader> (*present)(std::unique_ptr<MatrixReader>) = nullptr;

 private:
  // Has it go through an array that pages in an order that needs each tile from the disk once.
  void suit_reader(const v1::Cluster& cluster, const v1::Layout& layout);
};

// Until `download` or the agents have written all of it, what had the path stays as it was.
struct OutputFile {
  // Refuses a path that could not be written.
  explicit OutputFile(std::string file_path);

  // Once.
  v1::Layout download(const Session& session, const std::string& name);

  std::string path;
  std::unique_ptr<MatrixWriter> writer;
};

// The type that a workflow asks of its array, if it names one.
std::optional<ElementType> requested_type(const v1::ArraySource& source, const v1::Workflow& workflow);

// Has the files that agents create for the workflow follow this process's umask.
void pass_umask(v1::Workflow& workflow);

// What agents call the file, if they can read and write it themselves: it is a .npy under a data root.
std::optional<std::string> path_for_agents(const v1::Cluster& cluster, const std::string& path);

}  // namespace tileyard

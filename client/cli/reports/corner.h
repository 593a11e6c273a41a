// The first rows and columns of a matrix, for a person to look at.
#pragma once

#include <string>

#include "client/cpp/client.h"
#include "core/formats/matrix_reader.h"

namespace tileyard {

class Corner {
 public:
  // At most `rows` x `cols`. They throw a Failure if the elements cannot be had.
  static Corner of_file(MatrixReader& reader, Index rows, Index cols);
  static Corner of_kept(const Client& client, const std::string& name, const MatrixHeader& header, Index rows,
                        Index cols);

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  const v1::InlineArray& elements() const { return elements_; }

 private:
  // All zeros.
  Corner(const MatrixHeader& header, Index rows, Index cols);
  // Returns how many elements of a block lay in the corner.
  Index take(const MatrixChunk& chunk);

  Index rows_;
  Index cols_;
  v1::InlineArray elements_;
};

}  // namespace tileyard

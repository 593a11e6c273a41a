#include "daemon/durability/spool_file.h"

#include "daemon/journal/spool.h"

namespace tileyard {

SpoolFile::SpoolFile(ClusterFiles& cluster_files, std::int64_t number, std::int64_t records)
    : cluster_files_(cluster_files),
      spool_(cluster_files.settings_.spool_budget > 0 || records > 0 ? cluster_files.settings_.disks.spool
                                                                     : nullptr),
      number_(number),
      records_(records),
      relay_(cluster_files.strand_) {
  if (spool_ != nullptr) return;
  status_ =
      absl::UnavailableError(cluster_files.journal_.enabled()
                                 ? "with --spool-budget 0, the cluster keeps no copy of what clients send"
                                 : "a cluster without a journal keeps no copy of what clients send");
}

SpoolFile::~SpoolFile() {
  if (spool_ != nullptr)
    cluster_files_.after_sync([spool = spool_, number = number_] { spool->remove(number); });
}

stored::Spooled SpoolFile::describe() const {
  stored::Spooled spooled;
  spooled.set_number(number_);
  spooled.set_records(records_);
  return spooled;
}

bool SpoolFile::has_room(const Wake& wake) {
  if (spool_ == nullptr) return true;
  if (awaiting_room_) return false;
  awaiting_room_ = !spool_->has_room(relay_([this, wake] {
    awaiting_room_ = false;
    wake();
  }));
  return !awaiting_room_;
}

void SpoolFile::append(const google::protobuf::MessageLite& record) {
  ++records_;
  if (spool_ != nullptr) spool_->append(number_, record.SerializeAsString());
}

void SpoolFile::close(const Wake& wake) {
  written_ = spool_ == nullptr;
  if (written_) return;
  const auto take = [this](const absl::Status& status) {
    status_.Update(status);
    cluster_files_.overflowed_ = cluster_files_.overflowed_ || !status.ok();
  };
  spool_->flush(number_, relay_([this, take, wake](const absl::Status& status) {
                  take(status);
                  written_ = true;
                  wake();
                }));
  spool_->finish(number_, relay_(take));
}

SpoolReader::SpoolReader(const SpoolFile& file, std::int64_t first, Wake wake)
    : spool_(file.spool_),
      number_(file.number_),
      to_skip_(first),
      left_(file.records_),
      wake_(std::move(wake)),
      status_(file.status_),
      relay_(file.cluster_files_.strand_) {
  ask();
}

void SpoolReader::ask() {
  if (!status_.ok() || left_-- <= 0) return;
  spool_->read(number_, position_, relay_([this](absl::StatusOr<Spool::Record> record) {
                 status_ = record.status();
                 if (record.ok() && !record->bytes)
                   status_ = absl::DataLossError(absl::StrCat("the spool file ", number_, " was cut short"));
                 if (!status_.ok()) return wake_();
                 position_ = record->next;
                 if (to_skip_-- > 0) return ask();
                 arrived_ = std::move(record->bytes);
                 wake_();
               }));
}

absl::StatusOr<bool> SpoolReader::take(google::protobuf::MessageLite& record) {
  if (!status_.ok()) return status_;
  if (!arrived_) return false;
  if (!record.ParseFromString(*std::exchange(arrived_, std::nullopt)))
    return absl::DataLossError(absl::StrCat("the spool file ", number_, " is corrupt"));
  ask();
  return true;
}

}  // namespace tileyard

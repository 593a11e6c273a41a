#include "daemon/submissions/accepted_job.h"

#include "daemon/calls/failure.h"
#include "daemon/strand/clocks.h"

namespace tileyard {

AcceptedJob::AcceptedJob(const Uses& uses, CheckedWorkflow checked, bool trace, v1::Job& description,
                         const Wake& wake)
    : description(description),
      wake(wake),
      trace(trace),
      submitted(uses.strand.now()),
      submission(std::move(checked.submission)),
      program(std::move(checked.program)),
      arrays(uses.storages, uses.arrays, std::move(checked.inputs), workflow(), program->written()),
      record(uses.journal, id(), {}),
      files(uses.strand, uses.links, uses.cluster_files, record, wake),
      replaced_files(uses.journal, uses.origins, uses.order_checkpoint),
      snapshot(uses.strand, uses.cluster_files, record) {
  submission->set_job(id());
  submission->set_accepted(seconds_of(description.create_time()));
  if (submission->streamed()) stream.emplace(uses.strand, uses.cluster_files, record, wake);
  files.expect(program->files());
}

AcceptedJob::AcceptedJob(const Uses& uses, CheckedWorkflow checked, const stored::Request& request,
                         stored::Progress progress, const NamedArrays::Versions& versions,
                         v1::Job& description, const Wake& wake)
    : description(description),
      wake(wake),
      trace(request.trace()),
      submitted(uses.strand.now()),
      submission(std::move(checked.submission)),
      program(std::move(checked.program)),
      arrays(uses.storages, uses.arrays, std::move(checked.inputs), request, versions),
      record(uses.journal, id(), std::move(progress)),
      files(uses.strand, uses.links, uses.cluster_files, record, wake),
      replaced_files(uses.journal, uses.origins, uses.order_checkpoint),
      snapshot(uses.strand, uses.cluster_files, record) {
  if (record.get().has_placement()) description = record.get().placement().description();
  description.set_restarts(record.get().restarts());
  if (record.get().has_stop()) stop_reason = as_status(record.get().stop());
  if (submission->streamed()) stream.emplace(uses.strand, uses.cluster_files, record, wake);
}

}  // namespace tileyard

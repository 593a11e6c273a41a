// What nearly every file that handles messages includes. Parsing it is most of such a file's compile time.
#ifndef TILEYARD_PROTO_PRECOMPILED_H
#define TILEYARD_PROTO_PRECOMPILED_H

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <tileyard/internal/link.pb.h>
#include <tileyard/v1/tileyard.pb.h>

#include <chrono>
#include <complex>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <list>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <thread>

#endif

// Objects that remote calls can name. The step owns them, so they are still there for the calls that come
// after their member has returned: let them refer to none of its local variables.
#pragma once

#include <tileyard/team/rpc.h>

namespace tileyard {
namespace detail {

template <class T>
T& value_of(const Calls::Object& object, Member& member) {
  if (*object.type != typeid(T))
    throw invalid_input("an object on member ", member.rank(), " has another type than its caller expects");
  return *static_cast<T*>(object.value.get());
}

}  // namespace detail

// One value on each member, under one name. All members make their distributed objects in the same order;
// that needs no communication. As an argument of a remote call it arrives as the target's T&.
template <class T>
class DistObject {
 public:
  template <class... A>
  explicit DistObject(Member& member, A&&... arguments) : member_(&member) {
    const auto value = std::make_shared<T>(std::forward<A>(arguments)...);
    detail::Calls& calls = detail::Calls::of(member);
    value_ = value.get();
    number_ = calls.distributed.size();
    calls.distributed.push_back({value, &typeid(T)});
    calls.retry(member);
  }

  T& operator*() const { return *value_; }
  T* operator->() const { return value_; }
  // A copy of another member's value.
  Future<T> fetch(int rank) const { return rpc(*member_, rank, Copy{}, *this); }
  // It stands for this object in a call that is made by a function with no access to it.
  struct Name {
    std::size_t number;
  };
  Name name() const { return {number_}; }
  // Throws unless this member has made it.
  DistObject(Member& member, Name name) : member_(&member), number_(name.number) {
    const auto& objects = detail::Calls::of(member).distributed;
    if (number_ >= objects.size())
      throw invalid_input("member ", member.rank(), " has not made that distributed object yet");
    value_ = &detail::value_of<T>(objects[number_], member);
  }

 private:
  struct Copy {
    T operator()(const T& value) const { return value; }
  };

  Member* member_;
  T* value_ = nullptr;
  std::size_t number_ = 0;
};

// Stands for an object that one member has published. A plain value, which may be sent and stored.
template <class T>
struct ObjectHandle {
  int rank() const { return static_cast<int>(owner & 0xffffffffU); }

  std::uint64_t owner = 0;  // as in ty_pointer
  std::uint64_t number = 0;
};

namespace detail {

template <class T>
struct CallArgument<DistObject<T>> {
  using Read = T&;
  static void write(Writer& writer, const DistObject<T>& object, bool /*lend*/) {
    writer(object.name().number);
  }
  static T& read(Member& member, Reader& reader) {
    const auto number = reader.read<std::size_t>();
    const auto& objects = Calls::of(member).distributed;
    if (number >= objects.size()) throw NotYet{};
    return value_of<T>(objects[number], member);
  }
};

// The object behind a handle, as the first argument of a call to it.
template <class T>
struct Addressee {
  Addressee(Member& member, const ObjectHandle<T>& handle) : number(handle.number) {
    if (handle.owner - member.raw()->first_owner >= static_cast<std::uint64_t>(member.size()))
      throw invalid_input("member ", member.rank(), " used a handle that is null, or from a finished step");
  }
  std::uint64_t number;
};
template <class T>
struct CallArgument<Addressee<T>> {
  using Read = T&;
  static void write(Writer& writer, const Addressee<T>& object, bool /*lend*/) { writer(object.number); }
  static T& read(Member& member, Reader& reader) {
    const auto& objects = Calls::of(member).published;
    const auto found = objects.find(reader.read<std::uint64_t>());
    if (found == objects.end()) throw invalid_input("member ", member.rank(), " has withdrawn that object");
    return value_of<T>(found->second, member);
  }
};

template <class T>
struct FindObject {
  ObjectHandle<T> operator()(Member& member, std::string_view name) const {
    Calls& calls = Calls::of(member);
    const auto found = calls.names.find(name);
    if (found == calls.names.end()) throw invalid_input("it has published no object named '", name, "'");
    value_of<T>(calls.published.at(found->second), member);
    return {member.raw()->first_owner + member.rank(), found->second};
  }
};

}  // namespace detail

// Makes a T from the arguments, for calls from any member. An empty name leaves it to the handle alone.
template <class T, class... A>
ObjectHandle<T> publish(Member& member, std::string_view name, A&&... arguments) {
  detail::Calls& calls = detail::Calls::of(member);
  if (calls.names.contains(name))
    throw invalid_input("member ", member.rank(), " has already published an object named '", name, "'");
  const auto value = std::make_shared<T>(std::forward<A>(arguments)...);
  const std::uint64_t number = ++calls.last_published;
  calls.published[number] = {value, &typeid(T)};
  if (!name.empty()) calls.names.emplace(name, number);
  return {member.raw()->first_owner + member.rank(), number};
}

// This member's own object behind a handle.
template <class T>
T& published(Member& member, const ObjectHandle<T>& handle) {
  const auto& objects = detail::Calls::of(member).published;
  const auto found = objects.find(handle.number);
  if (handle.owner != member.raw()->first_owner + member.rank() || found == objects.end())
    throw invalid_input("member ", member.rank(), " has no object of its own behind that handle");
  return detail::value_of<T>(found->second, member);
}

// Destroys one of this member's objects. Later calls to it fail.
template <class T>
void withdraw(Member& member, const ObjectHandle<T>& handle) {
  published(member, handle);
  detail::Calls& calls = detail::Calls::of(member);
  std::erase_if(calls.names, [&](const auto& entry) { return entry.second == handle.number; });
  calls.published.erase(handle.number);
}

// Fails if that member has not published the name, or has with another type.
template <class T>
Future<ObjectHandle<T>> find_object(Member& member, int rank, std::string_view name) {
  return rpc(member, rank, detail::FindObject<T>{}, name);
}

// Calls function(object, arguments...) where the object is.
template <class T, class F, class... A>
auto rpc(Member& member, const ObjectHandle<T>& handle, F function, const A&... arguments) {
  return rpc(member, handle.rank(), function, detail::Addressee<T>(member, handle), arguments...);
}
template <class T, class F, class... A>
void rpc_ff(Member& member, const ObjectHandle<T>& handle, F function, const A&... arguments) {
  rpc_ff(member, handle.rank(), function, detail::Addressee<T>(member, handle), arguments...);
}

}  // namespace tileyard

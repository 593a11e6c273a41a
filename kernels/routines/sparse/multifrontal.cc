// Each front:  F = A's own columns + the children's updates,  F₁₁ = L₁₁ L₁₁ᴴ,  L₂₁ = F₂₁ L₁₁⁻ᴴ,  and the
// update F₂₂ - L₂₁ L₂₁ᴴ goes to the parent.
//
// A member first computes the subtrees that it has to itself. Then it goes through the fronts that it shares.
// All take those in postorder, so the oldest unfinished one always gets its whole crew.
#include "kernels/routines/sparse/multifrontal.h"

#include <tileyard/subtasks.h>
#include <tileyard/team/heap.h>
#include <tileyard/team/objects.h>
#include <tileyard/team/program.h>

#include "kernels/routines/sparse/frontal_matrix.h"
#include "kernels/routines/sparse/rendezvous.h"

namespace tileyard::sparse {
namespace {

// Light subtrees are computed side by side until their panels and updates have so many values. They work on
// the heap, which is faster for many small blocks.
constexpr Index kBatchValues = Index{1} << 21;
constexpr Index kValuesForAFront = 32;  // what its own records take
// Of an update, in one remote call and in all that have not been answered.
constexpr Index kCallBytes = Index{48} << 10;
constexpr Index kUnansweredBytes = Index{2} << 20;

template <class T>
std::span<const T> whole(Member& member, const Array& replicated) {
  return GlobalArray<const T>(member, replicated).local(0, 0);
}

// One member's part. Its thread owns it, but for the light subtrees, of which each subtask has its own.
template <class T>
class Multifrontal {
 public:
  Multifrontal(Member& member, const Reordered& a, const Factor& factor)
      : member_(member),
        factor_(factor),
        a_{whole<Index>(member, a.starts), whole<Vertex>(member, a.rows), whole<T>(member, a.values)},
        fronts_(reinterpret_cast<const Front*>(whole<Index>(member, factor.fronts).data()),
                factor.fronts.cols()),
        rows_(whole<Vertex>(member, factor.front_rows)),
        order_(whole<Vertex>(member, factor.order)),
        pages_(member, factor.panels),
        heap_(member, "the tree of the Cholesky factor of " + factor.name),
        mapping_(fronts_, member.size(), factor.tile, &heap_),
        open_(fronts_.size(), &heap_),
        intake_(fronts_.size(), &heap_),
        rendezvous_(member) {}

  void run(const DistObject<Multifrontal>& all) {
    std::pmr::vector<Index> roots(&heap_);
    for (Index f = 0; f < std::ssize(fronts_); ++f) {
      if (is_own(f) && !is_own(fronts_[f].parent) && !mapping_.is_deferred(f)) roots.push_back(f);
    }
    compute_subtrees(roots);
    await_answers();
    for (Index f = 0; f < std::ssize(fronts_); ++f) {
      if (mapping_.crew(f).size > 1 && mapping_.crew(f).has(member_.rank())) compute_shared(all, f);
    }
  }

 private:
  using Event = Rendezvous::Event;

  // How far a front that is not shared has got with its children.
  struct Intake {
    Index added = 0;  // children
    Index area = 0;   // of the updates computed so far
  };

  bool is_own(Index f) const { return f >= 0 && mapping_.crew(f) == Crew{member_.rank(), 1}; }

  void compute_subtrees(std::span<const Index> roots) {
    std::vector<Index> batch, light_roots;
    Index values = 0;
    const auto compute_batch = [&] {
      parallel_for(member_.task(), 0, std::ssize(light_roots), [&](Index s) {
        for (Index f = mapping_.first_below(light_roots[s]); f <= light_roots[s]; ++f) compute_alone(f);
      });
      for (const Index f : batch) conclude(f);
      batch.clear();
      light_roots.clear();
      values = 0;
    };
    for (const Index root : roots) {
      for (Index f = mapping_.first_below(root); f <= root; ++f) {
        batch.push_back(f);
        values += fronts_[f].pivots * fronts_[f].height + kValuesForAFront;
        if (mapping_.is_light(fronts_[f].parent)) continue;
        if (mapping_.is_light(f)) light_roots.push_back(f);
        if ((values += update_area(fronts_[f])) >= kBatchValues) compute_batch();
      }
    }
    compute_batch();
  }

  // What only the member can do for a front of its own.
  void conclude(Index f) {
    if (!mapping_.is_light(f)) compute_alone(f);
    store(f);
    release(f, 0, open_[f]->pivot_panels());
    const Index parent = fronts_[f].parent;
    if (mapping_.is_light(parent)) return;
    // Updates wait for their parent only while that takes less memory than the parent would.
    if (is_own(parent) && (intake_[parent].area += update_area(fronts_[f])) > front_area(fronts_[parent])) {
      add_children(parent, f);
    }
    if (open_[f] && mapping_.is_light(f) && !open_[f]->move_update_off_heap(member_)) throw no_room(parent);
    member_.progress();
  }

  // For a light front, neither of these two touches the member.
  void compute_alone(Index f) {
    const FrontalMatrix<T>& front = add_children(f, f);
    for (Index p = 0; p < front.pivot_panels(); ++p) {
      factor_panel(f, p);
      front.update(member_.task(), p, front.panel(p), p + 1, front.panels());
    }
  }

  // Those that have not been added yet, up to the front `last`.
  const FrontalMatrix<T>& add_children(Index f, Index last) {
    const FrontalMatrix<T>& front = open_[f] ? *open_[f] : open(f);
    for (const Index c : mapping_.children(f).subspan(intake_[f].added)) {
      if (c > last) break;
      ++intake_[f].added;
      const FrontalMatrix<T>& child = *open_[c];
      const std::vector<Vertex> places = front.places_of(update_rows(c));
      const auto add = [&](Index p) {
        front.extend_add(std::span(places).subspan(child.start(p) - fronts_[c].pivots), child.panel(p));
      };
      parallel_for(member_.task(), child.pivot_panels(), child.panels(), add);
      release(c, child.pivot_panels(), child.panels());
    }
    return front;
  }

  void compute_shared(const DistObject<Multifrontal>& all, Index f) {
    const FrontalMatrix<T>& front = open(f);
    finished_panels_.assign(front.pivot_panels(), {});
    Index meetings = 0;
    const auto meet = [&] {
      const Event event{f, --meetings};
      tell_crew(
          all, f, [](Multifrontal& peer, Event met, int size) { peer.rendezvous_.report(met, size); }, event,
          mapping_.crew(f).size);
      rendezvous_.wait(event, mapping_.crew(f).size);
    };

    // Children are added one after another, as on one agent. One member's calls run in order by themselves.
    const std::span<const Index> children = mapping_.children(f);
    for (std::size_t i = 0; i < children.size(); ++i) {
      const Crew& crew = mapping_.crew(children[i]);
      if (i == 0 || crew.size > 1 || crew != mapping_.crew(children[i - 1])) {
        await_answers();
        meet();
      }
      if (!crew.has(member_.rank())) continue;
      if (mapping_.is_deferred(children[i])) compute_subtrees(children.subspan(i, 1));
      send_update(all, children[i]);
    }
    await_answers();
    meet();

    eliminate_shared(all, f);
    store(f);
    meet();  // after which nobody reads this member's panels
    release(f, 0, front.pivot_panels());
  }

  // Each run of columns goes to the owner of the parent's panel that takes it, as a view.
  void send_update(const DistObject<Multifrontal>& all, Index c) {
    const Index f = fronts_[c].parent;
    const FrontalMatrix<T>& child = *open_[c];
    const FrontalMatrix<T>& parent = *open_[f];
    for (Index p = child.pivot_panels(); p < child.panels(); ++p) {
      if (!child.holds(p)) continue;
      const Block<T> panel = child.panel(p);
      const Index top = child.start(p) - fronts_[c].pivots;
      const Index most = std::max<Index>(kCallBytes / (panel.ld * Index{sizeof(T)}), 1);
      for (Index j = 0, cols = 0; j < panel.cols; j += cols) {
        const Index target = parent.panel_of(places_in_parent(c)[top + j]);
        const Index end = parent.start(target) + parent.width(target);
        for (cols = 1; cols < most && j + cols < panel.cols && places_in_parent(c)[top + j + cols] < end;)
          ++cols;
        const View<T> view(&panel(j, j), cols * panel.ld - j);
        const int owner = mapping_.crew(f).owner_of(target);
        if (owner == member_.rank()) {
          add_update(c, top + j, cols, panel.ld, view);
          continue;
        }
        const auto add = [](Multifrontal& peer, Index from, Index first, Index count, Index ld,
                            View<T> values) { peer.add_update(from, first, count, ld, values); };
        answers_.push_back(rpc(member_, owner, add, all, c, top + j, cols, panel.ld, view));
        if (std::ssize(answers_) * kCallBytes >= kUnansweredBytes) await_answers();
      }
    }
    release(c, child.pivot_panels(), child.panels());
  }

  // `values` begin on the diagonal, in column `first` of the child's update.
  void add_update(Index c, Index first, Index cols, Index ld, View<T> values) {
    const std::span<const Vertex> places = places_in_parent(c).subspan(first);
    open_[fronts_[c].parent]->extend_add(places, {values.data(), std::ssize(places), cols, ld});
  }

  // Valid until it is called for another child.
  std::span<const Vertex> places_in_parent(Index c) {
    if (std::exchange(placed_child_, c) != c) places_ = open_[fronts_[c].parent]->places_of(update_rows(c));
    return places_;
  }

  void await_answers() {
    for (const Future<>& answer : answers_) answer.wait();
    answers_.clear();
  }

  // Right-looking. The owner of the next panel updates and factors it first, so that the others need not
  // wait.
  void eliminate_shared(const DistObject<Multifrontal>& all, Index f) {
    const FrontalMatrix<T>& front = *open_[f];
    const auto finish = [&](Index p) {
      factor_panel(f, p);
      const auto announce = [](Multifrontal& peer, Event finished, GlobalPtr<T> where) {
        peer.finished_panels_[finished.second] = where;
        peer.rendezvous_.report(finished, 1);
      };
      tell_crew(all, f, announce, Event{f, p}, front.pointer_to(p));
    };
    if (front.holds(0)) finish(0);
    for (Index p = 0; p < front.pivot_panels(); ++p) {
      rendezvous_.wait({f, p}, 1);
      if (!front.holds_any(p + 1)) continue;
      const Index size = front.height(p) * front.width(p);
      GlobalPtr<T> copy;
      if (!member_.is_local(finished_panels_[p])) {
        if (!(copy = member_.try_allocate<T>(size))) throw no_room(f);
        rget(member_, finished_panels_[p], member_.local(copy), size).wait();
      }
      const Block<const T> l(member_.local(copy ? copy : finished_panels_[p], size), front.height(p),
                             front.width(p), front.height(p));
      const bool has_next = p + 1 < front.pivot_panels() && front.holds(p + 1);
      if (has_next) {
        front.update(member_.task(), p, l, p + 1, p + 2);
        finish(p + 1);
      }
      front.update(member_.task(), p, l, p + (has_next ? 2 : 1), front.panels());
      member_.deallocate(copy);
    }
  }

  template <class Function, class... Arguments>
  void tell_crew(const DistObject<Multifrontal>& all, Index f, Function function,
                 const Arguments&... arguments) {
    const Crew& crew = mapping_.crew(f);
    for (int rank = crew.first; rank < crew.first + crew.size; ++rank)
      rpc_ff(member_, rank, function, all, arguments...);
    member_.progress();
  }

  std::span<const Vertex> update_rows(Index f) const {
    return rows_.subspan(fronts_[f].rows_start + fronts_[f].pivots, fronts_[f].height - fronts_[f].pivots);
  }

  const FrontalMatrix<T>& open(Index f) {
    const Front& front = fronts_[f];
    open_[f] = std::make_unique<FrontalMatrix<T>>(front, rows_.subspan(front.rows_start, front.height),
                                                  factor_.tile);
    if (mapping_.is_light(f)) {
      open_[f]->hold_on_heap();
    } else if (!open_[f]->hold(member_, mapping_.crew(f))) {
      throw no_room(f);
    }
    open_[f]->assemble(member_.task(), a_);
    return *open_[f];
  }

  void release(Index f, Index begin, Index end) {
    if (open_[f]->release(member_, begin, end)) open_[f].reset();
  }

  void factor_panel(Index f, Index p) const {
    const std::optional<Index> column = open_[f]->factor(member_.task(), p);
    if (!column) return;
    const Index row = order_[fronts_[f].first + *column] + 1;
    throw Error(Reason::not_positive_definite,
                concat(factor_.name, " is not positive definite: the pivot of row ", row, " is not positive"),
                row);
  }

  // Puts the held panels of pivots into their pages. Those in global memory are free to go afterwards.
  void store(Index f) {
    const FrontalMatrix<T>& front = *open_[f];
    for_each_piece(fronts_[f], factor_.tile, pages_.tile_height(), [&](const Piece& piece) {
      if (!front.holds(piece.panel)) return;
      const T* from = front.panel(piece.panel).column(piece.column);
      answers_.push_back(rput(member_, from, pages_.element(piece.offset), piece.cols * piece.ld));
    });
    if (front.in_global_memory() || std::ssize(answers_) * kCallBytes >= kUnansweredBytes) await_answers();
  }

  Error no_room(Index f) const {
    return {Reason::out_of_memory, concat(describe(factor_, static_cast<double>(pages_.rows()) * sizeof(T)),
                                          " leaves agent ", member_.rank(), " no room to work on a front of ",
                                          fronts_[f].height, " rows: use more agents or more memory")};
  }

  Member& member_;
  const Factor& factor_;
  const LowerColumns<T> a_;
  const std::span<const Front> fronts_;
  const std::span<const Vertex> rows_;
  const std::span<const Vertex> order_;
  const GlobalArray<T> pages_;
  GlobalHeap heap_;
  const FrontMapping mapping_;
  // From its assembly until its panels are stored and its parent has its update.
  std::pmr::vector<std::unique_ptr<FrontalMatrix<T>>> open_;
  std::pmr::vector<Intake> intake_;
  Rendezvous rendezvous_;  // a front with a panel's number, or with a meeting's counted down from -1
  std::vector<GlobalPtr<T>> finished_panels_;  // of the shared front in hand
  std::vector<Future<>> answers_;              // to calls and puts under way
  Index placed_child_ = -1;
  std::vector<Vertex> places_;
};

}  // namespace

void compute_panels(Flow& flow, const Reordered& a, const Factor& factor) {
  const TeamStep step{.name = "multifrontal",
                      .reads = {a.starts, a.rows, a.values, factor.fronts, factor.front_rows, factor.order},
                      .writes = {factor.panels}};
  run_team(flow, step, [&](Member& member) {
    with_floating_type(factor.panels.type(), [&]<class T>() {
      const DistObject<Multifrontal<T>> all(member, member, a, factor);
      all->run(all);
    });
  });
}

}  // namespace tileyard::sparse

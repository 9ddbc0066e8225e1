//===- Sorter.h - A stable sort within a workgroup --------------*- C++ -*-===//
//
// Each value of a *stretch* has a key, and each key has an *owner*. The sort
// gives each owner a list of the places of its values, in their order. With
// portions of three, and one owner for the even keys and one for the odd:
//
//   keys          4 7 2   5 6 3      a thread counts a portion
//   counts        2   1   1   2      for each portion and owner
//   places        0   3   2   4      sums, first along portions
//   lists         4 2 6   7 5 3      a thread places a portion
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SORTER_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SORTER_H

#include "ItemBuilder.h"

namespace forsyde::plan {

class Sorter {
public:
  /// Keys are less than `span`. A value whose key is `span` is in no list.
  Sorter(ItemBuilder &item, int64_t stretch, int64_t span);

  void sort(bool unroll, llvm::function_ref<Index(const Index &place)> getKey);

  /// Where an owner's list lies among all the lists.
  struct List {
    Index start, length;
  };
  List getList(const Index &owner);
  /// An entry of the lists, and the key of the value at a place.
  mlir::Value getEntry(const Index &number) { return item.at(lists, number); }
  Index getKey(const Index &place);

  int64_t owners;

private:
  static constexpr int64_t kPortions = 64;

  Index load(mlir::Value ref) {
    return item.load(ref, (kPortions * portion) + 1);
  }
  Index add(const Index &amount, mlir::Value sum);
  void tally(bool fillsLists);
  void findPlaces();

  ItemBuilder &item;
  int64_t portion, span, pitch;
  mlir::Value keys, counts, sizes, lists;
};

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_ITEMS_SORTER_H

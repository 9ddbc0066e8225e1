//===- TileFolds.cpp - Folds in which a team takes a tile -----------------===//
//
// A tile is the three lowest levels of the tree of Folds.h: its elements, the
// totals of its groups, and the totals of their runs. Neighbouring threads read
// neighbouring groups, once, and the rest happens in shared memory.
//
// Where no grouping can change the result, as for a sum of integers, a single
// thread goes straight through the tile instead.
//
//===----------------------------------------------------------------------===//

#include "Folds.h"
#include "Tuning.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::planner;

constexpr int64_t kTeamSize = 128;
/// Shared memory limits the tiles of a prefix that are in flight, and they
/// spend most of their time waiting, so more threads do not help.
constexpr int64_t kPrefixTeamSize = 64;
/// The largest element whose groups' totals fit 48 KiB. A prefix keeps the
/// elements too, so it takes half as much.
constexpr int64_t kMaxElementBytes = 40;
/// Each run of totals starts in another bank of shared memory.
constexpr int64_t kRunStride = kRun + 1;
constexpr int64_t kUpdatesPerTile = 16 * kTeamSize;
/// Of this many values in a random order, a fifth set a new extreme.
constexpr int64_t kMaxSparseValuesPerBin = 16;

bool Tree::suitsTiles(bool isPrefix) const {
  return length >= kTeamSize * group &&
         rows.getBytes(isPrefix ? 2 : 1) <= kMaxElementBytes;
}

namespace {

/// A node whose lanes are the tiles of some rows.
class TileNode : public FoldNode {
protected:
  TileNode(const Fold &fold, const Signal &rows, Runs tiles, int64_t teamSize)
      : FoldNode(fold, rows.getSize() / tiles.length * tiles.getPerRow(),
                 std::min(tiles.size, tiles.length)),
        tiles(tiles) {
    IntegerAttr block = Tuning(origin).block;
    team.size = block ? block.getInt() : teamSize;
    fusible = false;
  }

  /// Calls `body` with the size of tile `number` of a row, as a constant.
  void withSize(ItemBuilder &item, const Index &number,
                function_ref<void(int64_t)> body) {
    int64_t whole = tiles.length / tiles.size, rest = tiles.length % tiles.size;
    auto build = [&](int64_t size, int64_t howMany) {
      llvm::SaveAndRestore share(item.frequency, item.frequency *
                                                     double(howMany) /
                                                     double(tiles.getPerRow()));
      body(size);
    };
    item.ifLess(
        number, whole, [&] { build(tiles.size, whole); },
        [&] { build(rest, 1); });
  }

  Runs tiles;
};

/// The way up a tile's subtree.
class TreeNode : public TileNode {
protected:
  TreeNode(const Fold &fold, const Tree &tree, int64_t teamSize)
      : TileNode(fold, tree.rows, tree.getTiles(), teamSize), tree(tree),
        isExact(fold.update.has_value()) {}

  /// A tile's place, and the memory for its levels.
  struct Tile {
    Index row, number, start;
    /// Null unless they are needed again.
    Value elements;
    Value groups, runs;
  };
  /// One group of a tile.
  struct Group {
    Index number, count;
    Value total;
  };

  Tile getTile(ItemBuilder &item, const Site &site, bool keepElements);
  void forGroups(ItemBuilder &item, const Tile &tile, int64_t size,
                 function_ref<void(const Group &)> body);
  void forRuns(
      ItemBuilder &item, const Tile &tile, int64_t size,
      function_ref<void(const Index &run, const Index &count, Element totals)>
          body);
  /// Keeps the elements if they are needed again.
  Value readElement(ItemBuilder &item, const Tile &tile, const Index &offset);
  /// Goes through the levels, or through the elements if that is as good.
  void chooseWay(ItemBuilder &item, IndexBuilder::Body byLevels,
                 IndexBuilder::Body straight) {
    isExact ? item.either(byLevels, straight) : byLevels();
  }
  void fillLevels(ItemBuilder &item, const Tile &tile, int64_t size,
                  function_ref<void(Value)> takeTotal);
  /// Reads the tile, and gives its total to one thread.
  void climb(ItemBuilder &item, const Tile &tile, int64_t size,
             function_ref<void(Value)> takeTotal);

  int64_t countGroups(int64_t size) const {
    return llvm::divideCeilSigned(size, tree.group);
  }
  int64_t countRuns(int64_t size) const {
    return llvm::divideCeilSigned(countGroups(size), kRun);
  }

  Tree tree;
  bool isExact;
};

class TileTotalsNode : public TreeNode {
public:
  TileTotalsNode(Graph &graph, const Fold &fold, const Tree &tree)
      : TreeNode(fold, tree, kTeamSize) {
    graph.addSignal(tree.rows.getTypeOfSize(lanes), this);
  }

  Refs evaluate(ItemBuilder &item, const Site &site) override {
    Tile tile = getTile(item, site, /*keepElements=*/false);
    withSize(item, tile.number, [&](int64_t size) {
      climb(item, tile, size, [&](Value total) { finish(item, site, total); });
    });
    return {};
  }
};

/// A tile learns what lies before it from the tree's higher levels, whose
/// values are published in slots: each by the last tile below it, as soon as
/// it has the others of that run. So a tile waits for a few steps, however many
/// tiles there are, and never for one that waits for it.
class TilePrefixNode : public TreeNode {
public:
  TilePrefixNode(Graph &graph, const Fold &fold, const Tree &tree);
  Refs evaluate(ItemBuilder &item, const Site &site) override;

private:
  Value getSlot(ItemBuilder &item, const Tile &tile, size_t level,
                const Index &number);
  void publishRuns(ItemBuilder &item, const Tile &tile, Value total,
                   Value earlier);
  Index awaitEarlier(ItemBuilder &item, const Tile &tile, Value earlier);
  void scanLevels(ItemBuilder &item, const Tile &tile, int64_t size,
                  function_ref<Value()> before);
  void descend(ItemBuilder &item, const Tile &tile, int64_t size,
               function_ref<Value()> before);
  /// Writes the results of `count` elements from `first` on.
  void scanElements(ItemBuilder &item, const Tile &tile, const Index &first,
                    const Index &count, const Index &position,
                    function_ref<Value()> before);

  /// Zeros in the place of the slots, if a row has several tiles.
  Node *clear = nullptr;
  /// Where each level, from the tiles' own upwards, starts in a row's slots.
  SmallVector<int64_t> levels;
  int64_t slotsPerRow = 0, wordsPerSlot;
};

/// Applies a tile of values to bins that start as a copy of the base.
class UpdateNode : public TileNode {
public:
  UpdateNode(Graph &graph, const Fold &fold, plan::Update kind, Signal &bins,
             Signal &indices, Signal &values)
      : TileNode(fold, values, {values.getSize(), kUpdatesPerTile}, kTeamSize),
        kind(kind), bins(bins), indices(indices), values(values) {
    graph.addSignal(bins.type, this);
  }

  Refs evaluate(ItemBuilder &item, const Site &site) override {
    // The copy goes wherever the result was put, and has to come first.
    bins.home = getOutput().home;
    item.read(bins, {0, 0, 1});
    withSize(item, site.lane, [&](int64_t size) {
      item.spread({{1, size}, {1, 1}, /*unroll=*/false, /*wide=*/true},
                  [&](const Index &, const Index &step) {
                    apply(item, {0, site.lane * tiles.size + step, 1});
                  });
    });
    return {};
  }

private:
  void apply(ItemBuilder &item, const Span &span) {
    bool sparse = values.getSize() <= kMaxSparseValuesPerBin * bins.getSize();
    Value index = item.load(item.read(indices, span));
    Value value = item.read(values, span);
    item.ifThen(item.isBelow(index, bins.getSize()), [&] {
      Index bin = item.getVariable(index, {0, bins.getSize() - 1});
      item.update(kind, value, item.getResult(getOutput(), bin, 1), sparse);
    });
  }

  plan::Update kind;
  Signal &bins, &indices, &values;
};

} // namespace

//===----------------------------------------------------------------------===//
// Within a tile
//===----------------------------------------------------------------------===//

TreeNode::Tile TreeNode::getTile(ItemBuilder &item, const Site &site,
                                 bool keepElements) {
  auto [row, number] = item.divide(site.lane, tiles.getPerRow());
  int64_t size = std::min(tiles.size, tiles.length);
  return {row,
          number,
          row * tiles.length + number * tiles.size,
          keepElements ? item.share(tree.rows, size) : Value(),
          item.share(tree.rows, countRuns(size) * kRunStride),
          item.share(tree.rows, countRuns(size))};
}

/// The length of run `number`, if `count` values are cut into runs of `size`.
static Index getRunLength(ItemBuilder &item, const Index &number, int64_t count,
                          int64_t size) {
  return count % size == 0 ? size
                           : item.min(size, Index(count) - number * size);
}

void TreeNode::forGroups(ItemBuilder &item, const Tile &tile, int64_t size,
                         function_ref<void(const Group &)> body) {
  item.spread({{countRuns(size), kRun}, {1, 1}, isShort(), /*wide=*/true},
              [&](const Index &run, const Index &step) {
                Index number = run * kRun + step;
                Value total =
                    item.slice(tile.groups, run * kRunStride + step, 1);
                int64_t whole = size / tree.group, rest = size % tree.group;
                item.ifLess(
                    number, whole, [&] { body({number, tree.group, total}); },
                    [&] {
                      llvm::SaveAndRestore seldom(item.frequency, 0.0);
                      if (rest > 0)
                        item.ifLess(number, whole + 1,
                                    [&] { body({whole, rest, total}); });
                    });
              });
}

void TreeNode::forRuns(
    ItemBuilder &item, const Tile &tile, int64_t size,
    function_ref<void(const Index &, const Index &, Element)> body) {
  item.spread({{1, countRuns(size)}}, [&](const Index &, const Index &run) {
    body(run, getRunLength(item, run, countGroups(size), kRun),
         [&](const Index &step) {
           return item.slice(tile.groups, run * kRunStride + step, 1);
         });
  });
}

Value TreeNode::readElement(ItemBuilder &item, const Tile &tile,
                            const Index &offset) {
  Value element = item.read(tree.rows, {0, tile.start + offset, 1});
  if (tile.elements)
    item.copy(element, item.slice(tile.elements, offset, 1));
  return element;
}

void TreeNode::fillLevels(ItemBuilder &item, const Tile &tile, int64_t size,
                          function_ref<void(Value)> takeTotal) {
  forGroups(item, tile, size, [&](const Group &group) {
    auto read = [&](const Index &step) {
      return readElement(item, tile, group.number * tree.group + step);
    };
    item.copy(foldRun(item, group.count, read), group.total);
  });
  auto getRun = [&](const Index &run) { return item.slice(tile.runs, run, 1); };
  forRuns(item, tile, size,
          [&](const Index &run, const Index &count, Element totals) {
            Value total = foldRun(item, count, totals);
            item.copy(total, getRun(run));
          });
  if (takeTotal)
    item.alone([&] { takeTotal(foldRun(item, countRuns(size), getRun)); });
}

void TreeNode::climb(ItemBuilder &item, const Tile &tile, int64_t size,
                     function_ref<void(Value)> takeTotal) {
  chooseWay(
      item, [&] { fillLevels(item, tile, size, takeTotal); },
      [&] {
        Value total = foldRun(item, size, [&](const Index &step) {
          return readElement(item, tile, step);
        });
        if (takeTotal)
          takeTotal(total);
      });
}

void TilePrefixNode::scanElements(ItemBuilder &item, const Tile &tile,
                                  const Index &first, const Index &count,
                                  const Index &position,
                                  function_ref<Value()> before) {
  scanRun(item, {count,
                 [&](const Index &step) {
                   return item.slice(tile.elements, first + step, 1);
                 },
                 [&](const Index &step) {
                   return item.getResult(getOutput(), tile.start + first + step,
                                         1);
                 },
                 position, before,
                 /*inclusive=*/true});
}

/// Replaces each total by the fold of all that lies before it in the row.
void TilePrefixNode::scanLevels(ItemBuilder &item, const Tile &tile,
                                int64_t size, function_ref<Value()> before) {
  auto getRun = [&](const Index &run) { return item.slice(tile.runs, run, 1); };
  item.alone([&] {
    scanRun(item, {countRuns(size), getRun, getRun, tile.number, before,
                   /*inclusive=*/false});
  });
  forRuns(item, tile, size,
          [&](const Index &run, const Index &count, Element totals) {
            scanRun(item, {count, totals, totals, tile.number + run,
                           [&] { return getRun(run); }, /*inclusive=*/false});
          });
  forGroups(item, tile, size, [&](const Group &group) {
    scanElements(item, tile, group.number * tree.group, group.count,
                 tile.number + group.number, [&] { return group.total; });
  });
}

void TilePrefixNode::descend(ItemBuilder &item, const Tile &tile, int64_t size,
                             function_ref<Value()> before) {
  chooseWay(
      item, [&] { scanLevels(item, tile, size, before); },
      [&] { scanElements(item, tile, 0, size, tile.number, before); });
}

//===----------------------------------------------------------------------===//
// Between tiles
//===----------------------------------------------------------------------===//

TilePrefixNode::TilePrefixNode(Graph &graph, const Fold &fold, const Tree &tree)
    : TreeNode(fold, tree, kPrefixTeamSize),
      wordsPerSlot(llvm::divideCeilSigned(tree.rows.getBytes(1), 4)) {
  cost.work *= 2;
  graph.addSignal(tree.rows.type, this);
  for (int64_t count = tiles.getPerRow(); count > 1;
       count = llvm::divideCeilSigned(count, kRun)) {
    levels.push_back(slotsPerRow);
    slotsPerRow += count;
  }
  if (levels.empty())
    return;
  team.ordered = true;
  auto type =
      SignalType::get(lanes / tiles.getPerRow() * slotsPerRow * wordsPerSlot,
                      IntegerType::get(origin.loc.getContext(), 64));
  Buffer &slots = graph.addBuffer(origin, plan::BufferKind::Scratch, type);
  slots.name += "_slots";
  graph.addSignal(slots, this);
  clear = &graph.append<SplatNode>(origin, type, getTokenAttr(type));
  clear->fusible = false;
  clear->getOutput().home = {&slots};
}

Value TilePrefixNode::getSlot(ItemBuilder &item, const Tile &tile, size_t level,
                              const Index &number) {
  Index slot = tile.row * slotsPerRow + levels[level] + number;
  return item.getResult(*outputs.back(), slot * wordsPerSlot, wordsPerSlot);
}

/// Publishes the total of each run that ends with this tile.
void TilePrefixNode::publishRuns(ItemBuilder &item, const Tile &tile,
                                 Value total, Value earlier) {
  auto getEarlier = [&](const Index &step) {
    return item.slice(earlier, step, 1);
  };
  llvm::SaveAndRestore seldom(item.frequency, 0.0);
  int64_t span = kRun;
  for (size_t level = 1; level < levels.size(); ++level, span *= kRun) {
    ItemBuilder::Division run = item.divide(tile.number, span);
    item.ifLess(span - 2, run.remainder, [&] {
      item.spread({{1, kRun - 1}}, [&](const Index &, const Index &step) {
        item.await(getSlot(item, tile, level - 1, run.quotient * kRun + step),
                   getEarlier(step));
      });
      item.alone([&] {
        Value sum = foldRun(item, kRun - 1, getEarlier);
        accumulate(item, sum, total);
        item.copy(sum, total);
        item.publish(sum, getSlot(item, tile, level, run.quotient));
      });
    });
  }
}

/// Lists the largest subtrees before the tile, in order, and counts them.
Index TilePrefixNode::awaitEarlier(ItemBuilder &item, const Tile &tile,
                                   Value earlier) {
  SmallVector<ItemBuilder::Division> places;
  Index number = tile.number, count;
  while (places.size() < levels.size()) {
    places.push_back(item.divide(number, kRun));
    number = places.back().quotient;
  }
  // A row for each level, so that different warps wait for them.
  item.spread({{int64_t(levels.size()), kRun}}, [&](const Index &row,
                                                    const Index &step) {
    for (size_t level = levels.size(); level-- > 0;) {
      const ItemBuilder::Division &place = places[level];
      Value isOwn = item.isBelow(item.getValue(row - int64_t(level)), 1);
      item.ifThen(item.both(isOwn, item.isLess(step, place.remainder)), [&] {
        item.await(getSlot(item, tile, level, place.quotient * kRun + step),
                   item.slice(earlier, count + step, 1));
      });
      count = count + place.remainder;
    }
  });
  return count;
}

Refs TilePrefixNode::evaluate(ItemBuilder &item, const Site &site) {
  Tile tile = getTile(item, site, /*keepElements=*/true);
  if (!clear) {
    climb(item, tile, tiles.length, nullptr);
    descend(item, tile, tiles.length, nullptr);
    return {};
  }

  item.read(clear->getOutput(), {0, 0, 1});
  Value total = item.share(tree.rows, 1);
  Value earlier = item.share(tree.rows, int64_t(levels.size()) * kRun);
  withSize(item, tile.number, [&](int64_t size) {
    climb(item, tile, size, [&](Value sum) {
      item.copy(sum, total);
      item.publish(sum, getSlot(item, tile, 0, tile.number));
    });
  });
  publishRuns(item, tile, total, earlier);
  Index count = awaitEarlier(item, tile, earlier);
  withSize(item, tile.number, [&](int64_t size) {
    descend(item, tile, size, [&] {
      return foldRun(item, count, [&](const Index &step) {
        return item.slice(earlier, step, 1);
      });
    });
  });
  return {};
}

Signal &planner::appendTileTotals(Graph &graph, const Fold &fold,
                                  const Tree &tree) {
  return graph.append<TileTotalsNode>(fold, tree).getOutput();
}

Signal &planner::appendTilePrefix(Graph &graph, const Fold &fold,
                                  const Tree &tree) {
  return graph.append<TilePrefixNode>(fold, tree).getOutput();
}

Signal &planner::appendUpdates(Graph &graph, const Fold &fold,
                               plan::Update kind, Signal &base, Signal &indices,
                               Signal &values) {
  Node &copy = graph.append<SliceNode>(fold.origin, base, 0, base.getSize());
  copy.fusible = false;
  return graph.append<UpdateNode>(fold, kind, copy.getOutput(), indices, values)
      .getOutput();
}

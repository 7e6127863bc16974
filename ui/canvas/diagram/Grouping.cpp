#include "ui/canvas/diagram/Grouping.h"

#include "ui/canvas/DisplayNames.h"
#include "ui/canvas/diagram/Gathering.h"

#include <algorithm>
#include <span>

namespace backstep::canvas {
namespace {

// In boxes on show.
constexpr int MostBoxesWithOpenFrames = 120;
constexpr int MostBoxesWithOpenGroups = 14;
constexpr int FewestInformativeBoxes = 4;
constexpr int MostBoxesWithOpenLayers = 40;
constexpr int FewestBoxesOfLargeModel = 100;

struct Member {
    const Node* node = nullptr;
    QStringList path;
    /// The nodes that its wires come from.
    std::vector<const Node*> feeders;
};

/// The module's path, and below it the file's own node where that became several: "/LSTM_1/gates" is part of LSTM_1.
QStringList pathOf(const Node& node)
{
    QStringList path = literalText(node.provenance().modulePath).split(u'.', Qt::SkipEmptyParts);
    const QString sourceOp = literalText(node.provenance().sourceOp);
    if (sourceOp != "LSTM" && sourceOp != "GRU" && sourceOp != "RNN")
        return path;
    const QStringList parts = literalText(node.name()).split(u'/');
    const auto own = std::ranges::find_if(parts, [&](const QString& part) { return part.contains(sourceOp); });
    return path << (own == parts.end() ? sourceOp : *own);
}

int sharedDepth(std::span<const Member> members)
{
    auto depth = members.empty() ? 0 : members[0].path.size();
    for (const Member& member : members)
        depth = std::min(depth, std::ranges::mismatch(member.path, members[0].path).in1 - member.path.begin());
    return static_cast<int>(depth);
}

/// Reorders the members so that those of one submodule, at `depth` in their paths, are neighbours.
void gatherMembers(std::span<Member> members, int depth)
{
    std::map<QString, int> firstInModule;
    std::map<const Node*, int> indices;
    std::vector<int> modules;
    std::vector<std::vector<int>> feeders(members.size());
    for (int index = 0; index < countOf(members); ++index) {
        const Member& member = members[index];
        const bool isInModule = member.path.size() > depth;
        modules.push_back(isInModule ? firstInModule.try_emplace(member.path[depth], index).first->second : index);
        for (const Node* feeder : member.feeders) {
            if (const auto found = indices.find(feeder); found != indices.end())
                feeders[index].push_back(found->second);
        }
        indices[member.node] = index;
    }
    std::vector<Member> gathered;
    for (const int index : gatherModules(modules, feeders))
        gathered.push_back(std::move(members[index]));
    std::ranges::move(gathered, members.begin());
}

std::size_t runLength(std::span<const Member> members, int depth)
{
    if (members[0].path.size() <= depth)
        return 1;
    const auto isOther = [&](const Member& member) { return member.path.value(depth) != members[0].path[depth]; };
    return std::ranges::find_if(members, isOther) - members.begin();
}

/// A transformer begins with a dozen nodes that only reshape its attention mask. They get a group, as a module would.
void groupPreparedInputs(std::vector<Member>& members, const Folding& folding)
{
    // For each value that follows from one integer or boolean input and no parameter: that input.
    std::map<const Value*, const Value*> origins;
    for (const Value* input : members[0].node->block()->inputs()) {
        if (!isFloat(input->type().dtype.value_or(DType::Float32)))
            origins[input] = input;
    }
    for (Member& member : members) {
        std::set<const Value*> found;
        for (const Value* input : member.node->inputs()) {
            if (folding.role(*input) == Role::Weight)
                found.insert(nullptr);
            for (const Value* source : folding.sources(*input))
                found.insert(origins.contains(source) ? origins.at(source) : nullptr);
        }
        if (found.size() != 1 || found.contains(nullptr) || !member.node->blocks().empty())
            continue;
        member.path << "from " + literalText((*found.begin())->name());
        for (const Value* output : member.node->outputs())
            origins[output] = *found.begin();
    }
}

std::vector<Unit> groupMembers(std::span<Member> members)
{
    const int depth = sharedDepth(members);
    gatherMembers(members, depth);
    std::vector<Unit> units;
    while (!members.empty()) {
        const std::size_t length = runLength(members, depth);
        const std::span<Member> run = members.first(length);
        const Member& first = run[0];
        if (length == 1) {
            units.push_back({Key::ofNode(first.node->id()), first.node});
        } else {
            const int end = sharedDepth(run);
            // "3" says less than "layers.3".
            const int begin = depth > 0 && first.path[depth][0].isDigit() ? depth - 1 : depth;
            units.push_back({{Key::Kind::Group, first.node->id(), end},
                             first.node,
                             first.path.mid(begin, end - begin).join(u'.'),
                             groupMembers(run)});
        }
        members = members.subspan(length);
    }
    return units;
}

bool holdsFrame(const Unit& unit)
{
    return unit.isGroup() ? std::ranges::any_of(unit.members, holdsFrame) : !unit.node->blocks().empty();
}

/// Whether it is, or holds, a list of layers such as "h", with "h.0", "h.1" and so on.
bool holdsLayers(const Unit& unit)
{
    const auto isNumbered = [](const Unit& each) {
        bool isNumber = false;
        each.label.section(u'.', -1).toInt(&isNumber);
        return isNumber;
    };
    return !isNumbered(unit) && countOf(unit.nodes()) >= FewestBoxesOfLargeModel &&
           (std::ranges::count_if(unit.members, isNumbered) >= 3 || std::ranges::any_of(unit.members, holdsLayers));
}

void addGroupKeys(const std::vector<Unit>& units, std::set<Key>& keys)
{
    for (const Unit& unit : units) {
        if (unit.isGroup() || holdsFrame(unit))
            keys.insert(unit.key);
        addGroupKeys(unit.members, keys);
    }
}

bool addGroupsAround(const std::vector<Unit>& units, const Node& node, std::set<Key>& keys)
{
    return std::ranges::any_of(units, [&](const Unit& unit) {
        if (!addGroupsAround(unit.members, node, keys))
            return unit.node == &node;
        keys.insert(unit.key);
        return true;
    });
}

const Unit* findUnit(const std::vector<Unit>& units, const Key& key)
{
    for (const Unit& unit : units) {
        if (const Unit* found = unit.key == key ? &unit : findUnit(unit.members, key))
            return found;
    }
    return nullptr;
}

} // namespace

std::vector<const Node*> Unit::nodes() const
{
    if (!isGroup())
        return {node};
    std::vector<const Node*> all;
    for (const Unit& member : members)
        std::ranges::copy(member.nodes(), std::back_inserter(all));
    return all;
}

Grouping::Grouping(const Graph& graph, const Folding& folding)
{
    addBlock(*graph.root(), folding);
}

void Grouping::addBlock(const Block& block, const Folding& folding)
{
    std::vector<Member> members;
    for (const Node* node : block.nodes()) {
        if (folding.isHidden(*node))
            continue;
        Member& member = members.emplace_back(Member{node, pathOf(*node)});
        std::vector<Value*> read = capturesOf(*node);
        std::ranges::copy(node->inputs(), std::back_inserter(read));
        for (const Value* input : read)
            std::ranges::transform(folding.sources(*input), std::back_inserter(member.feeders), &Value::node);
        for (const Block* inner : node->blocks())
            addBlock(*inner, folding);
    }
    const auto isInModule = [](const Member& member) { return !member.path.empty(); };
    if (!block.owner() && std::ranges::count_if(members, isInModule) >= FewestBoxesOfLargeModel)
        groupPreparedInputs(members, folding);
    m_units[&block] = groupMembers(members);
}

std::set<Key> Grouping::around(const Node& node) const
{
    std::set<Key> keys;
    for (const Node* inner = &node; inner; inner = inner->block()->owner()) {
        if (inner != &node)
            keys.insert(Key::ofNode(inner->id()));
        if (m_units.contains(inner->block()))
            addGroupsAround(unitsOf(*inner->block()), *inner, keys);
    }
    return keys;
}

std::vector<const Node*> Grouping::nodesOf(const Block& block, const Key& group) const
{
    const Unit* unit = m_units.contains(&block) ? findUnit(unitsOf(block), group) : nullptr;
    return unit ? unit->nodes() : std::vector<const Node*>();
}

std::set<Key> Grouping::everything() const
{
    std::set<Key> keys;
    for (const auto& [block, units] : m_units)
        addGroupKeys(units, keys);
    return keys;
}

std::vector<const Unit*> Grouping::contentsOf(const Unit& unit) const
{
    std::vector<const Unit*> contents;
    for (const Unit& member : unit.members)
        contents.push_back(&member);
    for (const Block* block : unit.isGroup() ? std::vector<Block*>() : unit.node->blocks()) {
        for (const Unit& member : unitsOf(*block))
            contents.push_back(&member);
    }
    return contents;
}

std::set<Key> Grouping::openAtFirst(const std::vector<Unit>& units) const
{
    std::set<Key> open;
    std::vector<const Unit*> shown;
    std::ranges::transform(units, std::back_inserter(shown), [](const Unit& unit) { return &unit; });
    // All of one kind and depth open together, or none does: a picture is hard to read if like things look unlike.
    const auto openLevel = [&](bool (*wanted)(const Unit&), int limit) {
        std::vector<const Unit*> next;
        std::set<Key> opened;
        for (const Unit* unit : shown) {
            if (wanted(*unit)) {
                opened.insert(unit->key);
                std::ranges::copy(contentsOf(*unit), std::back_inserter(next));
            } else {
                next.push_back(unit);
            }
        }
        if (opened.empty() || (std::ssize(next) > limit && std::ssize(shown) >= FewestInformativeBoxes))
            return false;
        open.merge(opened);
        shown = std::move(next);
        return true;
    };
    while (openLevel(holdsFrame, MostBoxesWithOpenFrames) || openLevel(holdsLayers, MostBoxesWithOpenLayers) ||
           openLevel([](const Unit& unit) { return unit.isGroup(); }, MostBoxesWithOpenGroups)) {
    }
    return open;
}

} // namespace backstep::canvas

#include "core/formats/tensorflow/Structure.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Regions.h"

#include <set>

namespace backstep::tensorflow {
namespace {

/// "a/while" for the frame "a/while/while_context", and "a/cond" for the Merge scope "a/cond/output".
std::string withoutSuffix(std::string_view name, ArrayRef<std::string_view> suffixes)
{
    const auto ends = [&](std::string_view suffix) { return name.ends_with(suffix); };
    return std::string(std::ranges::any_of(suffixes, ends) ? scopeOf(name) : name);
}

class Structurer {
public:
    Structurer(const Body& flat, const std::vector<int>& checks)
        : m_flat(flat), m_checks(checks), m_regions(flat), m_items(flat.nodes.size())
    {
        for (const NodeDef& node : flat.nodes) {
            if (m_regions.carries(node))
                m_merges[{m_regions.homeOf(node.id), ""}].push_back(node.id);
            else if (node.op == "Merge")
                m_merges[branchKeyOf(node)].push_back(node.id);
            else if (node.op == "LoopCond")
                m_conditions[m_regions.homeOf(node.id)] = node.id;
        }
    }

    Body run()
    {
        std::vector<Ref> captures;
        return *extract(m_regions.root(), m_flat.arguments, m_flat.results, captures);
    }

private:
    /// A node as the structured graph has it.
    struct Item {
        NodeDef node;
        const Region* home = nullptr;
        /// Its inputs, and what its bodies read from outside.
        std::vector<Ref> needs;
    };
    /// A frame. Or, since several branches may test one predicate, a side and the scope of the Merge nodes.
    using Key = std::pair<const Region*, std::string_view>;

    Key branchKeyOf(const NodeDef& merge)
    {
        const Region* first = m_regions.regionOf(merge.inputs.front());
        for (const Ref input : merge.inputs) {
            if (const Region* side = m_regions.regionOf(input); side->side < first->side)
                first = side;
        }
        return {first, scopeOf(merge.name).empty() ? merge.name : scopeOf(merge.name)};
    }

    /// The checks of `region`, and a Merge of each loop and branch directly within it that holds one.
    std::vector<Ref> checksWithin(const Region* region)
    {
        std::vector<Ref> checks;
        for (const int id : m_checks) {
            const Region* home = m_regions.homeOf(id);
            if (home == region)
                checks.push_back({id});
            while (home != region && home->parent && home->parent != region)
                home = home->parent;
            if (home == region || home->parent != region)
                continue;
            const auto holds = [&](const auto& entry) {
                const Region* other = entry.first.first;
                return other == home ||
                       (home->selector && other->selector == home->selector && other->parent == region);
            };
            if (const auto owner = std::ranges::find_if(m_merges, holds); owner != m_merges.end())
                checks.push_back(resultOf(owner->first, owner->second.front(),
                                          home->selector ? &Structurer::rebuildBranch : &Structurer::rebuildLoop));
        }
        return checks;
    }

    /// A check comes before the work that it guards, and the inputs before both, since their order counts.
    std::vector<Ref> withChecks(std::vector<Ref> results, const Region* region)
    {
        const std::vector<Ref> checks = checksWithin(region);
        const auto isInput = [&](Ref ref) { return m_flat.nodes[ref.node].op == "Placeholder"; };
        results.insert(std::ranges::find_if_not(results, isInput), checks.begin(), checks.end());
        return results;
    }

    /// Depth first, with a stack of its own, since a chain of nodes may be very long.
    std::shared_ptr<const Body> extract(const Region* region, const std::vector<int>& arguments,
                                        std::vector<Ref> results, std::vector<Ref>& captures, bool isPredicate = false)
    {
        const auto body = std::make_shared<Body>(Body{arguments, {}, plain(std::move(results))});
        std::set<int> done(arguments.begin(), arguments.end());
        std::set<int> begun;
        std::vector<Ref> stack = isPredicate ? body->results : withChecks(body->results, region);
        std::ranges::reverse(stack);
        while (!stack.empty()) {
            const Ref ref = stack.back();
            const Region* home =
                ref.node < countOf(m_flat.nodes) ? m_regions.homeOf(ref.node) : m_items[ref.node]->home;
            if (done.contains(ref.node)) {
                stack.pop_back();
            } else if (home != region) {
                if (!home->encloses(region))
                    fail("'{}' is read outside its loop or branch", itemOf(ref.node).node.name);
                captures.push_back(ref);
                done.insert(ref.node);
            } else if (const Item& item = itemOf(ref.node); begun.insert(ref.node).second) {
                if (std::ranges::any_of(
                        item.needs, [&](Ref need) { return begun.contains(need.node) && !done.contains(need.node); }))
                    fail("node '{}' depends on a cycle that is no loop", item.node.name);
                stack.insert(stack.end(), item.needs.rbegin(), item.needs.rend());
            } else {
                body->nodes.push_back(item.node);
                done.insert(ref.node);
            }
        }
        return body;
    }

    /// A Switch becomes an Identity, which has one output.
    std::vector<Ref> plain(std::vector<Ref> refs) const
    {
        for (Ref& ref : refs)
            ref.output = isSwitch(m_flat.nodes[ref.node]) ? 0 : ref.output;
        return refs;
    }

    const Item& itemOf(int id)
    {
        if (m_items[id])
            return *m_items[id];
        const NodeDef& given = m_flat.nodes[id];
        Item item{given, m_regions.homeOf(id)};
        const auto becomeIdentity = [&](Ref input) { item.node = {id, given.name, "Identity", {input}}; };
        if (given.op == "Exit")
            becomeIdentity(loopResultOf(given));
        else if (given.op == "Merge" && !m_regions.carries(given))
            becomeIdentity(resultOf(branchKeyOf(given), given.id, &Structurer::rebuildBranch));
        else if (isSwitch(given) || given.op == "Enter" || given.op == "NextIteration" || given.op == "LoopCond")
            becomeIdentity(plain(given.inputs).front());
        else
            item.node.inputs = plain(given.inputs);
        item.needs = item.node.inputs;
        return m_items[id].emplace(std::move(item));
    }

    Ref loopResultOf(const NodeDef& exit)
    {
        Ref ref = exit.inputs.front();
        while (m_flat.nodes[ref.node].op == "Identity" || m_flat.nodes[ref.node].op == "Switch")
            ref = m_flat.nodes[ref.node].inputs.front();
        if (!m_regions.carries(m_flat.nodes[ref.node]))
            fail("node '{}' (Exit) is given none of its loop's variables", exit.name);
        const Ref result = resultOf({m_regions.homeOf(ref.node), ""}, ref.node, &Structurer::rebuildLoop);
        m_items[result.node]->node.resultNames[result.output] = exit.name;
        return result;
    }

    /// The output that stands for `merge`, of the node that stands for all the Merge nodes of `key`.
    Ref resultOf(const Key& key, int merge, Item (Structurer::*rebuild)(const Key&))
    {
        const std::vector<int>& merges = m_merges.at(key);
        const auto [entry, isNew] = m_rebuilt.try_emplace(key, -1);
        if (isNew && key.first->parent) {
            Item item = (this->*rebuild)(key);
            item.home = key.first->parent;
            item.node.id = entry->second = countOf(m_items);
            item.node.readCount = countOf(merges);
            item.node.resultNames.resize(merges.size());
            item.needs.insert(item.needs.begin(), item.node.inputs.begin(), item.node.inputs.end());
            m_items.emplace_back(std::move(item));
        }
        if (entry->second < 0)
            fail("node '{}' (Merge) belongs to no whole loop or branch", m_flat.nodes[merge].name);
        return {entry->second, static_cast<int>(std::ranges::find(merges, merge) - merges.begin())};
    }

    Item rebuildLoop(const Key& key)
    {
        const Region* frame = key.first;
        const std::vector<int>& merges = m_merges.at(key);
        Item loop{{.name = withoutSuffix(frame->frameName, {"/while_context", "/"}), .op = "While"}};
        if (!m_conditions.contains(frame))
            fail("the loop '{}' has no LoopCond", loop.node.name);
        std::vector<Ref> successors;
        for (const int id : merges) {
            const std::vector<Ref>& inputs = m_flat.nodes[id].inputs;
            const bool entersFirst = m_flat.nodes[inputs.front().node].op == "Enter";
            if (inputs.size() != 2 || m_flat.nodes[inputs[entersFirst ? 0 : 1].node].op != "Enter")
                fail("node '{}' (Merge) must join an Enter and a NextIteration", m_flat.nodes[id].name);
            loop.node.inputs.push_back(inputs[entersFirst ? 0 : 1]);
            successors.push_back(inputs[entersFirst ? 1 : 0]);
        }
        loop.node.bodies = {extract(frame, merges, {{m_conditions.at(frame)}}, loop.needs, true),
                            extract(frame, merges, successors, loop.needs)};
        return loop;
    }

    Item rebuildBranch(const Key& key)
    {
        const Region* first = key.first;
        const std::vector<int>& merges = m_merges.at(key);
        const std::size_t sideCount = m_flat.nodes[merges.front()].inputs.size();
        std::vector<const Region*> sides(sideCount);
        std::vector<std::vector<Ref>> results(sideCount);
        Item branch{{.name = withoutSuffix(key.second, {"/output", "/merge", "/branch_executed"}),
                     .op = first->isCase ? "Case" : "If"}};
        for (const int id : merges) {
            const NodeDef& merge = m_flat.nodes[id];
            bool fits = first->selector && merge.inputs.size() == sideCount && (first->isCase || sideCount == 2);
            for (const Ref input : merge.inputs) {
                const Region* side = m_regions.regionOf(input);
                fits = fits && side->selector == first->selector && side->parent == first->parent &&
                       side->side < countOf(sides) && results[side->side].size() == branch.node.resultNames.size();
                if (!fits)
                    fail("node '{}' (Merge) does not join the sides of one predicate", merge.name);
                sides[side->side] = side;
                results[side->side].push_back(input);
            }
            branch.node.resultNames.push_back(merge.name);
        }
        branch.node.inputs = plain({*first->selector});
        for (std::size_t side = 0; side < sideCount; ++side)
            branch.node.bodies.push_back(extract(sides[side], {}, results[side], branch.needs));
        // A Switch has its false side first.
        if (!first->isCase)
            std::ranges::reverse(branch.node.bodies);
        return branch;
    }

    const Body& m_flat;
    const std::vector<int>& m_checks;
    Regions m_regions;
    /// By id, made when first needed.
    std::deque<std::optional<Item>> m_items;
    std::map<Key, std::vector<int>> m_merges;
    std::map<Key, int> m_rebuilt;
    std::map<const Region*, int> m_conditions;
};

} // namespace

Body structured(const Body& flat, const std::vector<int>& checks)
{
    return Structurer(flat, checks).run();
}

} // namespace backstep::tensorflow

#include "core/runtime/program/Inference.h"

#include "core/jit/Scheduler.h"
#include "core/ops/BeyondOnnx.h"
#include "core/runtime/program/Counters.h"
#include "core/runtime/program/ListOperators.h"
#include "core/runtime/program/NodeTrace.h"

namespace backstep {
namespace {

using NodeInfo = Program::NodeInfo;
using NodeKind = Program::NodeKind;

/// What is known of a value without running.
struct Known {
    Type type;
    /// Where the whole shape is known: of the tensor, with its data if that is known too, or of every element.
    Tensor sample;
    std::optional<std::int64_t> length;
    /// No run has it, as with an element of an empty list, so it says nothing about the type.
    bool isVoid = false;

    /// An empty list fits any element type.
    bool isEmptyList() const { return length == 0; }

    static Known of(const Tensor& tensor) { return {Type::of(tensor.layout()), tensor}; }
    static Known shaped(DType dtype, Dims sizes) { return of({Layout::rowMajor(dtype, std::move(sizes)), nullptr}); }

    std::optional<std::int64_t> integer() const
    {
        const bool isScalar = type.kind == Type::Kind::Tensor && sample.hasData() && sample.count() == 1;
        return isScalar && !isFloat(sample.dtype()) ? std::optional(sample.toInts().front()) : std::nullopt;
    }
};

Known join(const Known& left, const Known& right)
{
    if (left.isVoid || right.isVoid)
        return left.isVoid ? right : left;
    if (left.isEmptyList() != right.isEmptyList()) {
        const Known& fuller = left.isEmptyList() ? right : left;
        return {fuller.type, fuller.sample};
    }
    Known both{left.type.merged(right.type), {}, left.length == right.length ? left.length : std::nullopt};
    const Tensor& sample = left.sample;
    if (!sample.defined() || !right.sample.defined() || !both.type.dtype || sample.sizes() != right.sample.sizes())
        return both;
    const bool agree = sample.hasData() && right.sample.hasData() && sameBits(sample, right.sample);
    both.sample = agree ? sample : sample.withoutData();
    return both;
}

bool knowsAsMuch(const Known& before, const Known& after)
{
    return before.type == after.type && before.length == after.length &&
           before.sample.hasData() == after.sample.hasData();
}

Known listOf(const Known& element, std::optional<std::int64_t> length)
{
    return {Type::listOf(element.type), element.sample.withoutData(), length};
}

class Inferrer {
public:
    Inferrer(const Program& program, Device& host)
        : m_program(program), m_host(host), m_known(program.missingSlot() + 1), m_merged(m_known.size())
    {
    }

    Inference run(const NamedTensors& inputs)
    {
        std::vector<Known> given;
        for (const Value* input : m_program.graph().root()->inputs()) {
            const Tensor* tensor = findTensor(inputs, input->name());
            if (const auto& stored = input->stored(); !tensor && stored)
                tensor = &stored->tensor;
            const auto dtype = input->type().dtype;
            const auto sizes = input->type().sizes();
            if (tensor)
                given.push_back(Known::of(*tensor));
            else
                given.push_back(dtype && sizes ? Known::shaped(*dtype, *sizes) : Known{input->type()});
        }
        inferBlock(0, given);

        Inference result{std::vector<Type>(m_program.graph().valueIdLimit())};
        for (Slot slot = 0; slot < m_program.missingSlot(); ++slot)
            result.types[m_program.slot(slot).value->id()] = m_merged[slot].value_or(Known()).type;
        for (const auto& [loop, count] : m_tripCounts) {
            if (count)
                result.tripCounts[loop] = *count;
        }
        for (const auto& [node, message] : m_problems)
            result.problems.push_back({node, message});
        return result;
    }

private:
    /// Trips that are followed one by one, to see which sizes change.
    static constexpr int sampledTrips = 3;

    void define(Slot slot, const Known& known)
    {
        m_known[slot] = known;
        std::optional<Known>& merged = m_merged[slot];
        // A size that grows stops the trace of later trips, so there the sampled trips speak for them.
        if (merged && m_generalising > 0 && known.type.kind == Type::Kind::Unknown)
            return;
        merged = merged ? join(*merged, known) : known;
    }

    std::vector<Known> knownOf(const std::vector<Slot>& slots) const
    {
        std::vector<Known> known;
        known.reserve(slots.size());
        for (const Slot slot : slots)
            known.push_back(slot == noSlot ? Known() : m_known[slot]);
        return known;
    }

    void complain(const Node& node, const std::string& message) { m_problems.try_emplace(node.id(), message); }

    std::vector<Known> inferBlock(int index, const std::vector<Known>& inputs)
    {
        const Program::BlockInfo& block = m_program.block(index);
        for (std::size_t position = 0; position < block.inputs.size(); ++position)
            define(block.inputs[position], inputs[position]);
        for (const NodeInfo& node : block.nodes) {
            std::vector<Known> outputs = inferNode(node);
            outputs.resize(node.outputs.size());
            for (std::size_t position = 0; position < outputs.size(); ++position)
                define(node.outputs[position], outputs[position]);
        }
        if (std::ranges::count(block.outputs, m_program.missingSlot()) > 0)
            complain(block.parent < 0 ? *block.block->returnNode() : *block.block->owner(), "an output is not wired");
        return knownOf(block.outputs);
    }

    /// For a block that these inputs may never reach, so that its shapes need not fit.
    std::vector<Known> inferQuietly(int index, const std::vector<Known>& inputs)
    {
        ++m_quiet;
        std::vector<Known> outputs = inferBlock(index, inputs);
        --m_quiet;
        return outputs;
    }

    std::vector<Known> inferNode(const NodeInfo& node)
    {
        if (!node.definition)
            complain(*node.node, whyUnsupported(*node.node));
        else if (std::ranges::count(node.inputs, m_program.missingSlot()) > 0)
            complain(*node.node, "an input is not wired");
        // A raise is meant to fail, which is no problem of the graph's.
        if (node.node->op() == op::Raise ||
            (node.control < 0 && std::ranges::any_of(knownOf(node.inputs), &Known::isVoid)))
            return std::vector(node.outputs.size(), Known{.isVoid = true});
        try {
            switch (node.kind) {
            case NodeKind::Literal: return {Known::of(*node.node->output()->literal())};
            case NodeKind::Tensor: return inferTensors(node);
            case NodeKind::List: return {inferList(node, knownOf(node.inputs))};
            case NodeKind::While: return inferLoop(node);
            case NodeKind::If: return inferBranches(node);
            case NodeKind::Call: return inferBlock(node.blocks.front(), knownOf(node.inputs));
            case NodeKind::CustomGradient: return inferCustomGradient(node);
            }
        } catch (const MissingData&) {
            return {}; // The shape depends on data.
        } catch (const Error& error) {
            if (m_quiet == 0)
                complain(*node.node, error.what());
        }
        return {};
    }

    std::vector<Known> inferTensors(const NodeInfo& node)
    {
        prim::Trace trace(Plan::evaluator(m_host));
        std::vector<prim::Expr> inputs;
        for (const Slot slot : node.inputs) {
            if (slot != noSlot && m_known[slot].type.kind == Type::Kind::List)
                tensorIn(m_program, slot, TensorList());
            if (slot != noSlot && !m_known[slot].sample.defined())
                return {};
            inputs.push_back(slot == noSlot ? prim::Expr() : trace.addArgument(m_known[slot].sample, true));
        }
        const prim::Expr key = trace.addArgument(Known::shaped(DType::Int64, {}).sample);
        trace.beginNode();
        const NodeTrace traced(node, trace, inputs, key);
        std::vector<Known> outputs;
        for (const prim::Expr output : traced.outputs) {
            const Layout layout = schedule(trace, {output.id()}, {}).results.front().layout;
            outputs.push_back(Known::of(isOnHost(output) ? read(output) : Tensor(layout, nullptr)));
        }
        return outputs;
    }

    static Known inferList(const NodeInfo& node, const std::vector<Known>& inputs)
    {
        const std::string& name = node.node->op();
        Known list{Type::listOf({}), {}, 0};
        if (name == op::List) {
            for (const Known& element : inputs)
                list = join(list, listOf(element, std::nullopt));
            return {list.type, list.sample, std::ssize(inputs)};
        }
        if (inputs.size() < (name == op::ListInsert ? 2U : 1U))
            fail("an input is not wired");
        list = inputs.front();
        const auto longerBy = [&](int more) { return list.length ? std::optional(*list.length + more) : std::nullopt; };
        if (name == op::ListInsert) {
            const Known both = join(list, listOf(inputs[1], std::nullopt));
            return {both.type, both.sample, longerBy(1)};
        }
        if (name == op::ListErase)
            return {list.type, list.sample, longerBy(-1)};
        if (name == op::ListLength)
            return list.length ? Known::of(Tensor::scalar(*list.length)) : Known::shaped(DType::Int64, {});
        if (name == op::ListAt && list.isEmptyList())
            return {.isVoid = true};
        if (name == op::ListAt)
            return {{Type::Kind::Tensor, list.type.dtype, list.type.shape}, list.sample};
        if (name == op::ListConcat && list.isEmptyList())
            return inputs.size() > 1 ? inputs[1] : Known();
        if (!list.sample.defined())
            return {};
        return name == op::ListConcat ? inferJoin(node, list) : inferSplit(node, inputs);
    }

    static Known inferJoin(const NodeInfo& node, const Known& list)
    {
        const bool stacks = listAttribute(node, "new_axis") != 0;
        Dims sizes = list.sample.sizes().vec();
        const int axis = normalizeAxis(listAttribute(node, "axis"), countOf(sizes) + (stacks ? 1 : 0));
        if (stacks)
            sizes.insert(sizes.begin() + axis, 1);
        if (list.length) {
            sizes[axis] *= *list.length;
            return Known::shaped(list.sample.dtype(), sizes);
        }
        const Type some = Type::tensor(list.sample.dtype(), sizes);
        ++sizes[axis];
        return {some.merged(Type::tensor(list.sample.dtype(), sizes))};
    }

    static Known inferSplit(const NodeInfo& node, const std::vector<Known>& inputs)
    {
        const Tensor& whole = inputs.front().sample;
        const bool hasSplit = inputs.size() > 1 && node.inputs[1] != noSlot;
        if (hasSplit && !inputs[1].sample.hasData())
            return {Type::listOf({})};
        const TensorList parts = splitIntoList(node, whole, hasSplit ? inputs[1].sample : Tensor());
        Known list{Type::listOf({}), {}, 0};
        parts.forEachDefined([&](std::int64_t, const Tensor& part) { list = join(list, listOf(Known::of(part), {})); });
        return {list.type, list.sample, parts.size()};
    }

    std::vector<Known> inferBranches(const NodeInfo& node)
    {
        if (const std::optional<std::int64_t> condition = m_known[node.inputs.at(0)].integer()) {
            inferQuietly(node.blocks[*condition != 0 ? 1 : 0], {});
            return inferBlock(node.blocks[*condition != 0 ? 0 : 1], {});
        }
        std::vector<Known> outputs = inferBlock(node.blocks[0], {});
        const std::vector<Known> others = inferBlock(node.blocks[1], {});
        std::ranges::transform(outputs, others, outputs.begin(), join);
        return outputs;
    }

    std::vector<Known> inferCustomGradient(const NodeInfo& node)
    {
        const std::vector<Known> inputs = knownOf(node.inputs);
        std::vector<Known> results = inferBlock(node.blocks.front(), inputs);
        std::vector<Known> incoming;
        for (const Known& result : results) {
            if (result.type.kind == Type::Kind::List)
                complain(*node.node, "one of its results is a list, and it can give only tensors");
            const Tensor& sample = result.sample;
            incoming.push_back(sample.defined() ? Known::shaped(sample.dtype(), sample.sizes().vec())
                                                : Known{result.type});
        }
        const std::vector<Known> gradients = inferBlock(node.blocks.back(), incoming);
        for (int position = 0; position < countOf(inputs) && m_quiet == 0; ++position) {
            const Tensor& input = inputs[position].sample;
            const Tensor& gradient = gradients[position].sample;
            if (input.defined() && gradient.defined() && isFloat(input.dtype()) && input.sizes() != gradient.sizes())
                complain(*node.node, whyGradientDoesNotFit(*node.node->input(position), input, gradient));
        }
        return results;
    }

    std::optional<std::int64_t> countTrips(const NodeInfo& node, const std::vector<Known>& initial) const
    {
        const Node* comparison = node.node->blocks().front()->outputs().front()->node();
        const std::optional<CounterTest> test = comparison ? asCounterTest(*node.node, *comparison) : std::nullopt;
        if (!test)
            return std::nullopt;
        const std::optional<std::int64_t> first = initial[test->position].integer();
        const std::optional<std::int64_t> bound = m_known[m_program.slotOf(*test->bound)].integer();
        std::int64_t span = 0;
        if (!first || !bound || __builtin_sub_overflow(*bound, *first, &span))
            return std::nullopt;
        return span <= 0 ? 0 : (span - 1) / test->step + 1;
    }

    std::vector<Known> inferLoop(const NodeInfo& node)
    {
        // Each level of nesting multiplies the work, so very deep loops are passed through once.
        constexpr int deepestFollowed = 4;
        std::vector<Known> carried = knownOf(node.inputs);
        std::optional<std::int64_t> goesOn = inferBlock(node.blocks[0], carried).front().integer();
        std::optional<std::int64_t> count = countTrips(node, carried);
        if (m_program.block(node.blocks[1]).loopDepth > deepestFollowed) {
            inferQuietly(node.blocks[1], std::vector<Known>(carried.size()));
            return {};
        }
        if (goesOn == 0)
            inferQuietly(node.blocks[1], carried);

        std::vector<std::vector<Known>> states{carried};
        bool isDecided = goesOn.has_value();
        while (goesOn != 0 && countOf(states) <= sampledTrips) {
            carried = states.size() == 1 ? inferBlock(node.blocks[1], carried) : inferQuietly(node.blocks[1], carried);
            states.push_back(carried);
            goesOn = inferQuietly(node.blocks[0], carried).front().integer();
            isDecided = isDecided && goesOn;
        }
        const bool hasEnded = goesOn == 0 && isDecided;
        if (hasEnded)
            count = countOf(states) - 1;
        const auto [entry, isFirst] = m_tripCounts.try_emplace(node.node->id(), count);
        if (entry->second != count)
            entry->second.reset();
        return hasEnded ? carried : generalise(node, states, count);
    }

    /// What holds on every trip, given the carried values before each of the first few.
    std::vector<Known> generalise(const NodeInfo& node, const std::vector<std::vector<Known>>& states,
                                  std::optional<std::int64_t> count)
    {
        std::vector<Known> carried = states.front();
        const auto widen = [&](const std::vector<Known>& later) {
            const std::vector<Known> before = carried;
            std::ranges::transform(carried, later, carried.begin(), join);
            return !std::ranges::equal(before, carried, knowsAsMuch);
        };
        for (const std::vector<Known>& state : states)
            widen(state);
        const std::vector<Known> sampled = carried;
        ++m_generalising;
        while (widen(inferQuietly(node.blocks[1], carried))) {
        }
        inferQuietly(node.blocks[0], carried);
        --m_generalising;

        for (int position = 0; position < countOf(carried); ++position) {
            if (carried[position].type.kind == Type::Kind::Unknown)
                carried[position] = {sampled[position].type};
            if (const auto first = states.front()[position].length; count && first && appendsOnce(node, position))
                carried[position].length = *first + *count;
        }
        return carried;
    }

    static bool appendsOnce(const NodeInfo& loop, int position)
    {
        const Block& body = *loop.node->blocks().back();
        const Node* last = body.outputs()[position]->node();
        return last && last->op() == op::ListInsert && last->input(0) == body.inputs()[position];
    }

    const Program& m_program;
    Device& m_host;
    /// By slot: in the pass in progress, and over all passes.
    std::vector<Known> m_known;
    std::vector<std::optional<Known>> m_merged;
    std::map<NodeId, std::optional<std::int64_t>> m_tripCounts;
    std::map<NodeId, std::string> m_problems;
    int m_quiet = 0;
    int m_generalising = 0;
};

} // namespace

Inference inferTypes(const Graph& graph, const NamedTensors& inputs, Device& host)
{
    const Program program({std::shared_ptr<const Graph>(), &graph}, {});
    return Inferrer(program, host).run(inputs);
}

} // namespace backstep

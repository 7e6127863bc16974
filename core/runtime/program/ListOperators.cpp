#include "core/runtime/program/ListOperators.h"

#include "core/base/Fault.h"
#include "core/ops/CommonDType.h"
#include "core/runtime/loop/Rows.h"
#include "core/runtime/program/NodeTrace.h"

#include <numeric>

namespace backstep {
namespace {

Dims splitLengths(std::int64_t size, const Tensor& split)
{
    Dims lengths = split.defined() ? split.toInts() : Dims{1};
    if (split.defined() && split.rank() > 0) {
        const auto fits = [&](std::int64_t length) { return length >= 0 && length <= size; };
        if (!std::ranges::all_of(lengths, fits) || std::reduce(lengths.begin(), lengths.end()) != size)
            fail("parts of lengths {} do not make up {} elements", formatDims(lengths), size);
        return lengths;
    }
    const std::int64_t length = lengths.front();
    if (length <= 0)
        fail("parts cannot have length {}", length);
    lengths.assign(size / length, length);
    if (size % length != 0)
        lengths.push_back(size % length);
    return lengths;
}

Tensor movedFirstAxis(const Tensor& tensor, int position)
{
    Dims order(tensor.rank());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + 1, order.begin() + position + 1);
    return tensor.permuted(order);
}

} // namespace

std::int64_t listPosition(const Machine& machine, const Program::NodeInfo& node)
{
    const Program& program = machine.engine().program();
    const Slot list =
        node.inputs.empty() || node.inputs.front() == noSlot ? program.missingSlot() : node.inputs.front();
    const std::int64_t size = listIn(program, list, machine.value(list)).size();
    const bool inserts = node.node->op() == op::ListInsert;
    const std::int64_t places = size + (inserts ? 1 : 0);
    std::int64_t given = places - 1;
    if (const int input = inserts ? 2 : 1; input < countOf(node.inputs) && node.inputs[input] != noSlot) {
        const Tensor& position = tensorIn(program, node.inputs[input], machine.value(node.inputs[input]));
        if (!isInteger(position.dtype()) || position.count() != 1)
            fail("a position in a list is one integer, but got {}", formatType(position.dtype(), position.sizes()));
        given = machine.engine().device().download(position).toInts().front();
    }
    const std::int64_t index = given < 0 ? given + size : given;
    if (index < 0 || index >= places)
        failForOperand("position {} is out of range for a list of {}", given, size);
    return index;
}

std::int64_t listAttribute(const Program::NodeInfo& node, std::string_view name)
{
    const auto given = node.node->attributes().find(name);
    const auto spec = std::ranges::find(node.definition->attributes, name, &AttributeSpec::name);
    const auto* value =
        std::get_if<std::int64_t>(given != node.node->attributes().end() ? &given->second : &spec->value);
    if (!value)
        fail("the attribute {} must be an integer", name);
    return *value;
}

TensorList splitIntoList(const Program::NodeInfo& node, const Tensor& whole, const Tensor& split)
{
    const int axis = normalizeAxis(listAttribute(node, "axis"), whole.rank());
    // ONNX ignores `keepdims` beside a `split`, but PyTorch writes unbind with a split of 1, and ONNX Runtime obeys.
    const bool cutsSingles = !split.defined() || (split.rank() == 0 && split.item() == 1);
    const bool dropsAxis = cutsSingles && listAttribute(node, "keepdims") == 0;
    TensorList parts;
    std::int64_t start = 0;
    for (const std::int64_t length : splitLengths(whole.sizes()[axis], split)) {
        parts.append(dropsAxis ? whole.selected(axis, start) : whole.sliced(axis, start, length));
        start += length;
    }
    return parts;
}

ListOperators::ListOperators(Machine& machine, const Program::NodeInfo& node)
    : m_machine(machine), m_node(node), m_op(node.node->op())
{
    if (node.outputs.size() != 1)
        fail("it has one result, but {} are asked for", node.outputs.size());
}

bool ListOperators::hasInput(int position) const
{
    return position < countOf(m_node.inputs) && m_node.inputs[position] != noSlot;
}

Slot ListOperators::slot(int position) const
{
    return hasInput(position) ? m_node.inputs[position] : m_machine.program().missingSlot();
}

const Tensor& ListOperators::tensor(int position) const
{
    return tensorIn(m_machine.program(), slot(position), m_machine.value(slot(position)));
}

const TensorList& ListOperators::list() const
{
    return listIn(m_machine.program(), slot(0), m_machine.value(slot(0)));
}

TensorList ListOperators::takeList()
{
    TensorList taken = list();
    if (std::ranges::count(m_node.dying, slot(0)) > 0)
        m_machine.release(slot(0));
    return taken;
}

/// The backward step reads positions, and the shapes of the parts that were joined or split.
void ListOperators::keepOperands()
{
    const auto keep = [&](Slot kept) {
        if (!m_machine.program().isLiteral(kept))
            m_machine.m_kept[kept] = true;
    };
    if (m_op == op::ListConcat)
        keep(slot(0));
    else if (m_op == op::ListSplit)
        keep(m_node.outputs.front());
    else if (m_op != op::List)
        keep(slot(m_op == op::ListInsert ? 2 : 1));
}

void ListOperators::forward()
{
    if (m_machine.engine().isDebugging() || (m_machine.engine().differentiates() && m_node.isDifferentiated))
        keepOperands();
    m_machine.m_values[m_node.outputs.front()] = compute();
}

Datum ListOperators::compute()
{
    if (m_op == op::List) {
        TensorList result;
        for (int position = 0; position < countOf(m_node.inputs); ++position)
            result.append(tensor(position));
        return result;
    }
    if (m_op == op::ListInsert) {
        const std::int64_t index = listPosition(m_machine, m_node);
        TensorList result = takeList();
        result.insert(index, tensor(1));
        return result;
    }
    if (m_op == op::ListErase) {
        const std::int64_t index = listPosition(m_machine, m_node);
        TensorList result = takeList();
        result.erase(index);
        return result;
    }
    if (m_op == op::ListAt)
        return list()[listPosition(m_machine, m_node)];
    if (m_op == op::ListLength)
        return Tensor::scalar(list().size());
    if (m_op == op::ListConcat)
        return join();
    return splitIntoList(m_node, tensor(0), hasInput(1) ? m_machine.engine().device().download(tensor(1)) : Tensor());
}

Tensor ListOperators::join()
{
    const TensorList& parts = list();
    if (parts.size() == 0) {
        if (!hasInput(1))
            fail("the list is empty, so there is nothing to join");
        return tensor(1);
    }
    const bool stacks = listAttribute(m_node, "new_axis") != 0;
    const Tensor& first = parts[0];
    const int axis = normalizeAxis(listAttribute(m_node, "axis"), first.rank() + (stacks ? 1 : 0));
    Dims sizes = first.sizes().vec();
    std::int64_t total = 0;
    DType dtype = first.dtype();
    parts.forEachDefined([&](std::int64_t index, const Tensor& part) {
        if (!stacks && part.rank() == first.rank())
            sizes[axis] = part.sizes()[axis];
        // Under autocast, a first state in float32 may be followed by others in half precision.
        const bool isAlike = part.dtype() == first.dtype() || (isFloat(dtype) && heldAs(part.dtype()) == heldAs(dtype));
        dtype = commonDType(dtype, part.dtype());
        if (!isAlike || !part.sizes().equals(sizes))
            fail("element {} is {}, which does not join with element 0, {}", index,
                 formatType(part.dtype(), part.sizes()), formatType(first.dtype(), first.sizes()));
        total += stacks ? 1 : sizes[axis];
    });
    if (stacks)
        sizes.insert(sizes.begin() + axis, total);
    sizes[axis] = total;

    Engine& engine = m_machine.engine();
    Tensor joined(Layout::rowMajor(dtype, sizes), engine.device().allocate(dtype, elementCount(sizes)));
    std::int64_t start = 0;
    for (std::int64_t index = 0; index < parts.size();) {
        // What a stretch of trips appended lies side by side, and is copied in one go.
        const bool isOneRow = stacks || parts[index].sizes()[axis] == 1;
        const Tensor run = isOneRow ? evenlySpacedRun(parts, index) : Tensor();
        const Tensor part = isOneRow ? movedFirstAxis(stacks ? run : run.selected(axis + 1, 0), axis) : parts[index];
        joined = engine.write(std::move(joined), axis, start, part, Combine::Replace);
        start += part.sizes()[axis];
        index += isOneRow ? part.sizes()[axis] : 1;
    }
    m_machine.m_work += static_cast<std::int64_t>(joined.buffer()->bytes());
    return joined;
}

void ListOperators::backward()
{
    Datum gradient = m_machine.takeGradient(m_node.outputs.front());
    const auto give = [&](int position, const Tensor& element) {
        if (element.defined())
            m_machine.accumulate(slot(position), element);
    };
    if (m_op == op::ListAt) {
        TensorList one = TensorList::undefined(list().size());
        one.set(listPosition(m_machine, m_node), std::get<Tensor>(gradient));
        m_machine.accumulate(slot(0), std::move(one));
        return;
    }
    if (m_op == op::ListConcat) {
        joinBackward(std::get<Tensor>(gradient));
        return;
    }
    auto& elements = std::get<TensorList>(gradient);
    if (m_op == op::List) {
        for (int position = 0; position < countOf(m_node.inputs); ++position)
            give(position, elements[position]);
    } else if (m_op == op::ListSplit) {
        splitBackward(elements);
    } else {
        if (m_op == op::ListInsert)
            give(1, elements.erase(listPosition(m_machine, m_node)));
        else
            elements.insert(listPosition(m_machine, m_node), {});
        m_machine.accumulate(slot(0), std::move(gradient));
    }
}

void ListOperators::joinBackward(const Tensor& gradient)
{
    if (list().size() == 0) {
        m_machine.accumulate(slot(1), gradient);
        return;
    }
    const int axis = normalizeAxis(listAttribute(m_node, "axis"), gradient.rank());
    TensorList gradients;
    std::int64_t start = 0;
    Engine& engine = m_machine.engine();
    std::map<DType, Tensor> byDType{{gradient.dtype(), gradient}};
    list().forEachDefined([&](std::int64_t index, const Tensor& part) {
        Tensor& whole = byDType[part.dtype()];
        if (!whole.defined()) {
            const Layout layout = Layout::rowMajor(part.dtype(), gradient.sizes().vec());
            whole = engine.write(engine.filled(layout, 0), axis, 0, gradient, Combine::Replace);
        }
        const bool wasStacked = part.rank() < gradient.rank();
        gradients.append(wasStacked ? whole.selected(axis, index) : whole.sliced(axis, start, part.sizes()[axis]));
        start += wasStacked ? 1 : part.sizes()[axis];
    });
    m_machine.m_work += gradient.count() * static_cast<std::int64_t>(elementSize(gradient.dtype()));
    m_machine.accumulate(slot(0), std::move(gradients));
}

void ListOperators::splitBackward(const TensorList& gradients)
{
    Engine& engine = m_machine.engine();
    const int axis = normalizeAxis(listAttribute(m_node, "axis"), tensor(0).rank());
    Tensor total = engine.filled(tensor(0).layout(), 0);
    std::int64_t start = 0;
    std::get<TensorList>(m_machine.value(m_node.outputs.front()))
        .forEachDefined([&](std::int64_t index, const Tensor& part) {
            if (gradients[index].defined())
                total = engine.write(std::move(total), axis, start, gradients[index], Combine::Replace);
            start += part.rank() < total.rank() ? 1 : part.sizes()[axis];
        });
    m_machine.accumulate(slot(0), std::move(total));
}

} // namespace backstep

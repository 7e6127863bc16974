#include "core/diagnosis/search/Autopsy.h"

#include <cmath>
#include <numeric>

namespace backstep {
namespace {

/// Only this many elements of a tensor are followed. Non-finite values spread, so a sample is enough to find their
/// origins.
constexpr std::size_t mostFollowed = 128;

std::int64_t flatPosition(DimsRef index, DimsRef sizes)
{
    std::int64_t position = 0;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
        position = position * sizes[axis] + index[axis];
    return position;
}

/// Keeps a sample of the NaNs and of each Inf, so that a mask of -Inf cannot crowd out a NaN.
/// The mark of an element that is left out is merged into that of a neighbour which is kept.
ElementMarks sampleOf(const Tensor& tensor, const ElementMarks& marks)
{
    std::array<std::vector<ElementMarks::const_iterator>, 3> kinds;
    for (auto mark = marks.begin(); mark != marks.end(); ++mark) {
        if (const double value = elementAt(tensor, mark->first); !std::isfinite(value))
            kinds.at(std::isnan(value) ? 2 : static_cast<std::size_t>(value > 0)).push_back(mark);
    }
    ElementMarks sample;
    for (const auto& kind : kinds) {
        const std::size_t stride = kind.size() / mostFollowed + 1;
        for (std::size_t index = 0; index < kind.size(); ++index)
            sample[kind[index - index % stride]->first].merge(kind[index]->second);
    }
    return sample;
}

bool chooses(Primitive primitive)
{
    return primitive == Primitive::Max || primitive == Primitive::Min || primitive == Primitive::ReduceMax ||
           primitive == Primitive::ReduceMin;
}

} // namespace

void Mark::merge(const Mark& other)
{
    reach |= other.reach;
    conversion = std::max(conversion, other.conversion); // The search goes back in time, so this is the earlier.
}

void mergeMarks(ElementMarks& marks, const ElementMarks& others)
{
    for (const auto& [element, mark] : others)
        marks[element].merge(mark);
}

ElementMarks markNonFinite(const Tensor& tensor, const Mark& mark)
{
    if (!isFloat(tensor.dtype()))
        return {};
    ElementMarks all;
    const std::vector<double> values = tensor.toDoubles();
    for (std::int64_t element = 0; element < std::ssize(values); ++element) {
        if (!std::isfinite(values[element]))
            all.emplace_hint(all.end(), element, mark);
    }
    return sampleOf(tensor, all);
}

double elementAt(const Tensor& tensor, std::int64_t position)
{
    return tensor.at(unravel(position, tensor.sizes()));
}

Autopsy::Autopsy(prim::Trace& trace, Device& device) : m_trace(trace), m_device(device)
{
    std::vector<int> everything(trace.size());
    std::iota(everything.begin(), everything.end(), 0);
    std::vector<Tensor> arguments;
    for (const prim::Trace::Argument& argument : trace.arguments())
        arguments.push_back(argument.sample);
    Plan(trace, everything, device, Precision::Exact).run(arguments, m_results);
}

const Tensor& Autopsy::result(int instruction)
{
    Tensor& held = m_results[instruction];
    if (!held.isOnHost())
        held = m_device.download(held);
    return held;
}

std::map<int, ElementMarks> Autopsy::follow(std::map<int, ElementMarks> marks, const std::vector<int>& borders,
                                            Listener& listener)
{
    std::map<int, ElementMarks> arrived;
    while (!marks.empty()) {
        const auto latest = marks.extract(std::prev(marks.end()));
        const int id = latest.key();
        ElementMarks sample = sampleOf(result(id), latest.mapped());
        if (m_trace[id].primitive != Primitive::Input && std::ranges::count(borders, id) == 0) {
            for (const auto& [element, mark] : sample)
                followElement(id, element, mark, marks, listener);
        } else if (!sample.empty()) {
            arrived[id] = std::move(sample);
        }
    }
    return arrived;
}

void Autopsy::followElement(int instruction, std::int64_t element, Mark mark, std::map<int, ElementMarks>& marks,
                            Listener& listener)
{
    const Primitive primitive = m_trace[instruction].primitive;
    if (primitive == Primitive::Constant) {
        listener.supplied(mark);
        return;
    }
    constexpr std::size_t mostQuoted = 3;
    Event event{instruction, element, valueOf({instruction, element})};
    std::vector<Read> nans;
    std::vector<Read> infinities;
    for (const Read& read : readsOf(instruction, element)) {
        const double value = valueOf(read);
        if (event.operands.size() < mostQuoted)
            event.operands.push_back(value);
        if (std::isnan(value))
            nans.push_back(read);
        else if (std::isinf(value) && (!chooses(primitive) || value == event.result))
            infinities.push_back(read);
    }
    if (nans.empty() && infinities.empty())
        listener.born(event, mark);
    else if (nans.empty() && std::isnan(event.result))
        mark.conversion = listener.converted(event);
    for (const Read& read : nans.empty() ? infinities : nans)
        marks[read.instruction][read.element].merge(mark);
}

std::int64_t Autopsy::indexAt(int instruction, std::int64_t element, std::int64_t axisSize)
{
    const auto index = static_cast<std::int64_t>(valueOf({instruction, element}));
    return index < 0 ? index + axisSize : index;
}

std::vector<Autopsy::Read> Autopsy::readsOf(int id, std::int64_t element)
{
    const prim::Instruction& instruction = m_trace[id];
    const int source = instruction.operands.front();
    const Dims& sourceSizes = m_trace[source].sizes;
    Dims index = unravel(element, instruction.sizes);
    std::vector<Read> reads;
    const auto read = [&](int operand) { reads.push_back({operand, flatPosition(index, m_trace[operand].sizes)}); };
    const auto readAlong = [&](int operand, int axis, std::int64_t count) {
        const std::int64_t kept = index[axis];
        for (index[axis] = 0; index[axis] < count; ++index[axis])
            read(operand);
        index[axis] = kept;
    };

    if (isReduction(instruction.primitive)) {
        Dims box(sourceSizes.size(), 1);
        for (const std::int64_t axis : instruction.axes)
            box[axis] = sourceSizes[axis];
        forEachOffset(box, rowMajorStrides(sourceSizes), flatPosition(index, sourceSizes),
                      [&](std::int64_t offset) { reads.push_back({source, offset}); });
        return reads;
    }
    switch (instruction.primitive) {
    case Primitive::Select: read(instruction.operands[valueOf({source, element}) != 0 ? 1 : 2]); break;
    case Primitive::CumulativeSum: readAlong(source, instruction.axis(), index[instruction.axis()] + 1); break;
    case Primitive::MatMul:
        readAlong(source, countOf(index) - 1, sourceSizes.back());
        readAlong(instruction.operands[1], countOf(index) - 2, sourceSizes.back());
        break;
    case Primitive::Library:
        for (const int operand : instruction.operands) {
            const std::int64_t entries = elementCount(instruction.sizes) / instruction.sizes.back();
            const std::int64_t length = elementCount(m_trace[operand].sizes) / entries;
            for (std::int64_t offset = 0; offset < length; ++offset)
                reads.push_back({operand, element / instruction.sizes.back() * length + offset});
        }
        break;
    case Primitive::Gather:
        index[instruction.axis()] = indexAt(instruction.operands[1], element, sourceSizes[instruction.axis()]);
        read(source);
        break;
    case Primitive::Slice:
        index[instruction.axis()] = indexAt(instruction.operands[1], 0, sourceSizes[instruction.axis()]) +
                                    index[instruction.axis()] * instruction.step;
        read(source);
        break;
    case Primitive::Concat:
        for (const int part : instruction.operands) {
            const std::int64_t length = m_trace[part].sizes[instruction.axis()];
            if (index[instruction.axis()] >= 0 && index[instruction.axis()] < length)
                read(part);
            index[instruction.axis()] -= length;
        }
        break;
    case Primitive::Permute:
    case Primitive::Broadcast: {
        const Layout plain = Layout::rowMajor(instruction.dtype, sourceSizes);
        const Layout view = instruction.primitive == Primitive::Permute ? plain.permuted(instruction.axes)
                                                                        : plain.broadcastTo(instruction.sizes);
        reads.push_back(
            {source, std::inner_product(index.begin(), index.end(), view.strides.begin(), std::int64_t{0})});
        break;
    }
    case Primitive::Scatter:
    case Primitive::Update: return readsOfWrite(id, element);
    default:
        for (const int operand : instruction.dataOperands())
            reads.push_back({operand, element});
    }
    return reads;
}

std::vector<Autopsy::Read> Autopsy::readsOfWrite(int id, std::int64_t element)
{
    const prim::Instruction& write = m_trace[id];
    const int axis = write.axis();
    const int where = write.operands[1];
    const int values = write.operands[2];
    Dims index = unravel(element, write.sizes);
    const std::int64_t target = index[axis];
    std::vector<Read> reads{{write.operands[0], element}};
    for (index[axis] = 0; index[axis] < m_trace[values].sizes[axis]; ++index[axis]) {
        const std::int64_t position = flatPosition(index, m_trace[values].sizes);
        const std::int64_t written = write.primitive == Primitive::Scatter
                                         ? indexAt(where, position, write.sizes[axis])
                                         : indexAt(where, 0, write.sizes[axis]) + index[axis] * write.step;
        if (written != target)
            continue;
        if (write.combine == Combine::Replace)
            reads.clear();
        reads.push_back({values, position});
    }
    return reads;
}

} // namespace backstep

#include "tests/rolling/Script.h"

#include <cmath>

namespace backstep::test {

Script::Script() : m_graph(std::make_unique<Graph>("script")), m_block(m_graph->root()) {}

Value* Script::input(const std::string& name, Dims sizes, bool isParameter)
{
    Value* value = m_graph->root()->addInput(name);
    std::vector<double> elements(elementCount(sizes));
    double phase = value->position();
    for (double& element : elements)
        element = 0.6 * std::sin(phase += 1.7);
    value->setType(Type::tensor(DType::Float32, sizes));
    value->setStored(Stored{Tensor::fromDoubles(DType::Float32, std::move(sizes), elements), isParameter});
    return value;
}

Value* Script::integer(std::int64_t number)
{
    return call(op::Constant, {}, {{"value", Tensor::scalar(number)}});
}

Value* Script::integers(const Dims& numbers)
{
    return call(op::Constant, {}, {{"value", Tensor::fromInts(DType::Int64, {countOf(numbers)}, numbers)}});
}

Value* Script::real(double number)
{
    return call(op::Constant, {}, {{"value", Tensor::scalar(static_cast<float>(number))}});
}

Value* Script::call(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes, Here here)
{
    return callAt(static_cast<int>(here.line()), op, inputs, std::move(attributes))->output();
}

Node* Script::callAt(int place, std::string_view op, ArrayRef<Value*> inputs, Attributes attributes, int outputCount)
{
    Node* node = m_block->append(op, inputs, std::move(attributes), outputCount);
    node->setProvenance({.modulePath = m_module, .file = "script.py", .line = place});
    m_source.sites.resize(m_graph->nodeIdLimit(), {place, m_trip});
    return node;
}

Value* Script::stack(const std::vector<Value*>& values, int place)
{
    std::vector<Value*> rows;
    rows.reserve(values.size());
    for (Value* value : values)
        rows.push_back(callAt(place, "unsqueeze", {value, integers({0})})->output());
    return callAt(place, "concat", rows, {{"axis", std::int64_t{0}}})->output();
}

void Script::loop(const std::string& name, std::int64_t count, const std::function<void(std::int64_t)>& trip)
{
    std::vector<rolling::SourceLoops::Loop>& loops = m_source.loops;
    const auto index =
        static_cast<int>(std::ranges::find(loops, name, &rolling::SourceLoops::Loop::name) - loops.begin());
    if (index == countOf(loops))
        loops.push_back({name, "t"});
    const int outer = m_trip;
    const std::int64_t run = m_runCount++;
    for (std::int64_t number = 0; number < count; ++number) {
        m_trip = countOf(m_source.trips);
        m_source.trips.push_back({outer, index, run, number});
        trip(number);
    }
    m_trip = outer;
}

} // namespace backstep::test

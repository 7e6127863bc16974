#include "tests/engine/Programs.h"

#include "core/base/Files.h"

namespace backstep::test {

std::shared_ptr<const Graph> program(std::string_view name)
{
    return parseGraph(readFile(fmt::format("{}/programs/{}.bir", BACKSTEP_TEST_DATA, name)), name);
}

std::shared_ptr<Device> rowDevice()
{
    QFETCH(const QString, device);
    return test::device(device);
}

Tensor floats(const std::vector<double>& values)
{
    return Tensor::fromDoubles(DType::Float32, {std::ssize(values)}, values);
}

NamedTensors lookupInputs(std::int64_t count, std::int64_t badTrip)
{
    Dims ids(100, 3);
    if (badTrip >= 0)
        ids[badTrip] = 12;
    return {{"table", Tensor::full(DType::Float32, {10}, 0.5)},
            {"ids", Tensor::fromInts(DType::Int64, {100}, ids)},
            {"count", Tensor::scalar(count)}};
}

ValueId idOf(const Session& session, std::string_view name)
{
    const Value* value = session.graph().findValue(name);
    if (!value)
        fail("the test asks for {}, which the graph lacks", name);
    return value->id();
}

double valueOf(Session& session, std::string_view name)
{
    return std::get<Tensor>(session.value(idOf(session, name))).item();
}

double gradientOf(Session& session, std::string_view name)
{
    return std::get<Tensor>(session.gradient(idOf(session, name))).item();
}

Position after(const Session& session, std::string_view name, DimsRef trips, Pass pass)
{
    return positionAfter(*session.graph().value(idOf(session, name))->node(), trips, pass);
}

} // namespace backstep::test

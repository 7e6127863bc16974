#include "tests/ops/Harness.h"

#include "core/ops/Operator.h"
#include "core/ops/Retype.h"
#include "tests/support/Suite.h"

#include <cmath>
#include <numeric>

namespace backstep::test {
namespace {

/// Relative to 1 + |expected|.
struct Tolerance {
    double float32 = 0;
    double float64 = 0;
};

constexpr Tolerance Exactly;
constexpr Tolerance Rounding{.float32 = 1e-5, .float64 = 1e-13};

bool isClose(double actual, double expected, double tolerance)
{
    if (!std::isfinite(expected))
        return std::isnan(expected) ? std::isnan(actual) : actual == expected;
    return std::abs(actual - expected) <= tolerance * (1 + std::abs(expected));
}

void requireClose(const Tensor& actual, const Tensor& expected, Tolerance tolerance, const std::string& what)
{
    const std::string type = formatType(expected.dtype(), expected.sizes());
    const std::string actualType = actual.defined() ? formatType(actual.dtype(), actual.sizes()) : "absent";
    if (actualType != type)
        fail("{} is {}, not {}", what, actualType, type);
    if (isComplex(expected.dtype())) {
        requireClose(actual.asPairs(), expected.asPairs(), tolerance, what);
        return;
    }
    const std::vector<double> ours = actual.toDoubles();
    const std::vector<double> theirs = expected.toDoubles();
    const double allowed = expected.dtype() == DType::Float32 ? tolerance.float32 : tolerance.float64;
    std::string differences;
    for (std::size_t position = 0; position < ours.size(); ++position) {
        if (!isClose(ours[position], theirs[position], allowed))
            differences += fmt::format(" [{}] {:.9g}, not {:.9g};", position, ours[position], theirs[position]);
    }
    if (!differences.empty() || (!isFloat(expected.dtype()) && !sameBits(actual, expected)))
        fail("{} differs:{:.300}", what, differences);
}

void requireAllClose(const Tensors& actual, const Tensors& expected, Tolerance tolerance, std::string_view what)
{
    for (std::size_t position = 0; position < expected.size(); ++position) {
        if (expected[position].defined())
            requireClose(actual.at(position), expected[position], tolerance, fmt::format("{} {}", what, position));
    }
}

bool hasFloatOutput(const OperatorCase& use)
{
    return std::ranges::any_of(use.outputs, [](const Tensor& output) { return isFloat(output.dtype()); });
}

Tensors transformed(Tensors tensors, const std::function<Tensor(const Tensor&)>& transform)
{
    for (Tensor& tensor : tensors) {
        if (tensor.defined())
            tensor = transform(tensor);
    }
    return tensors;
}

/// The same elements in column-major order, two apart, with the first axis running backwards.
Tensor scrambled(const Tensor& tensor)
{
    if (tensor.count() == 0)
        return tensor;
    Layout layout{tensor.dtype(), tensor.sizes().vec()};
    std::int64_t span = 2;
    for (const std::int64_t size : tensor.sizes()) {
        layout.strides.push_back(layout.strides.empty() ? -span : span);
        span *= size;
    }
    const std::int64_t offset = tensor.rank() == 0 ? 1 : 2 * tensor.sizes()[0] - 1;
    Tensor memory = Tensor::full(tensor.dtype(), {span}, 1);
    const Tensor source = tensor.contiguous();
    const std::size_t width = elementSize(tensor.dtype());
    std::size_t next = 0;
    forEachOffset(layout.sizes, layout.strides, offset, [&](std::int64_t place) {
        std::ranges::copy(source.bytes().subspan(width * next++, width),
                          memory.writableBytes().subspan(width * place).begin());
    });
    return {layout, memory.buffer(), offset};
}

/// Floats with their first row repeated by a stride of 0.
Tensor repeatedRow(const Tensor& tensor)
{
    const bool hasRows = isFloat(tensor.dtype()) && tensor.rank() > 0 && tensor.count() > 0;
    return hasRows ? tensor.sliced(0, 0, 1).broadcastTo(tensor.sizes()) : tensor;
}

bool isResizedByScales(const OperatorCase& use)
{
    return use.op == "resize" && use.inputs.size() == 3;
}

Tensor inFloat64(const Tensor& tensor)
{
    return retypedFloats(tensor, DType::Float64);
}

Tensor centralDifferences(NodeProgram& program, Tensors inputs, int position)
{
    constexpr double step = 1e-6;
    const Tensor given = inputs[position];
    const auto shapedAsGiven = [&](const std::vector<double>& numbers) {
        const Tensor tensor = Tensor::fromDoubles(DType::Float64, given.asPairs().sizes().vec(), numbers);
        return isComplex(given.dtype()) ? tensor.asComplex() : tensor;
    };
    const std::vector<double> values = given.asPairs().toDoubles();
    const auto lossWith = [&](std::size_t element, double change) {
        std::vector<double> changed = values;
        changed[element] += change;
        inputs[position] = shapedAsGiven(changed);
        return program.loss(inputs);
    };
    std::vector<double> slopes(values.size());
    for (std::size_t element = 0; element < values.size(); ++element)
        slopes[element] = (lossWith(element, step) - lossWith(element, -step)) / (2 * step);
    return shapedAsGiven(slopes);
}

} // namespace

void requireRecorded(const Tensor& actual, const Tensor& expected, const std::string& what)
{
    requireClose(actual, expected, {.float32 = 2 * Rounding.float32, .float64 = 1e-12}, what);
}

void requireMoments(const Tensor& sample, const Tensor& like, std::pair<double, double> moments)
{
    if (sample.dtype() != like.dtype() || sample.sizes() != like.sizes())
        fail("the sample is {}", formatType(sample.dtype(), sample.sizes()));
    const std::vector<double> values = sample.toDoubles();
    const double count = countOf(values);
    const double mean = std::reduce(values.begin(), values.end()) / count;
    const double deviation =
        std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count - mean * mean);
    const double fourSigma = 4 * moments.second / std::sqrt(count);
    const bool agrees = std::abs(mean - moments.first) < fourSigma && std::abs(deviation - moments.second) < fourSigma;
    if (!agrees)
        fail("the sample has mean {} and deviation {}", mean, deviation);
}

void addOperatorRows()
{
    QTest::addColumn<QString>("op");
    for (const Operator& definition : allOperators()) {
        if (definition.compute)
            QTest::newRow(definition.name.c_str()) << QString::fromStdString(definition.name);
    }
}

void checkEachCase(const std::function<void(const OperatorCase&)>& check)
{
    QFETCH(const QString, op);
    int checked = 0;
    for (const OperatorCase& use : recordedCases()) {
        if (use.op != op.toStdString())
            continue;
        ++checked;
        try {
            check(use);
        } catch (const std::exception& error) {
            QTest::qFail(error.what(), use.file.c_str(), use.line);
        }
    }
    QVERIFY2(checked > 0, "The operator has no case. Add some under tests/ops/record.");
}

void checkAgainstRecord(const OperatorCase& use, const std::shared_ptr<Device>& device, NodeProgram::Options options)
{
    NodeProgram program(use, device, options);
    if (use.moments)
        requireMoments(program.run(use.inputs).front(), use.outputs.front(), *use.moments);
    else
        requireAllClose(program.run(use.inputs), use.outputs, Rounding, "output");
    if (!hasFloatOutput(use) || use.gradients.empty())
        return;
    // What is computed in float32 has no better a gradient for a float64 operand.
    const bool isNarrow = realTypeOf(use.outputs.front().dtype()) == DType::Float32;
    requireAllClose(program.differentiate(use.inputs), use.gradients,
                    isNarrow ? Tolerance{Rounding.float32, Rounding.float32} : Rounding, "the gradient of input");
}

void checkLayouts(const OperatorCase& use, const std::shared_ptr<Device>& device)
{
    NodeProgram program(use, device, {});
    // Repeating a row would change the shape of what these give.
    const bool keepsShape = use.op != "non_zero" && use.op != "unique" && !isResizedByScales(use);
    for (const Tensors& views :
         {transformed(use.inputs, scrambled), keepsShape ? transformed(use.inputs, repeatedRow) : use.inputs}) {
        const Tensors copies = transformed(views, &Tensor::contiguous);
        requireAllClose(program.run(views), program.run(copies), Exactly, "with views, output");
        requireAllClose(program.differentiate(views), program.differentiate(copies), Exactly,
                        "with views, the gradient of input");
    }
}

void checkAgainstFiniteDifferences(const OperatorCase& use, const std::shared_ptr<Device>& device)
{
    if (!use.isSmooth || !hasFloatOutput(use))
        return;
    OperatorCase wide = use;
    wide.inputs = transformed(use.inputs, inFloat64);
    wide.outputs = NodeProgram(wide, device, {}).run(wide.inputs);
    requireAllClose(transformed(wide.outputs, inFloat64), transformed(use.outputs, inFloat64),
                    {.float64 = Rounding.float32}, "in float64, output");

    NodeProgram program(wide, device, {});
    Tensors slopes(wide.inputs.size());
    for (int position = 0; position < countOf(slopes); ++position) {
        if (wide.inputs[position].defined() && isFloat(wide.inputs[position].dtype()))
            slopes[position] = centralDifferences(program, wide.inputs, position);
    }
    requireAllClose(program.differentiate(wide.inputs), slopes, {.float64 = 1e-7}, "the gradient of input");
}

void checkDevicesAgree(const OperatorCase& use, const std::shared_ptr<Device>& device,
                       const std::shared_ptr<Device>& reference)
{
    NodeProgram ours(use, device, {});
    NodeProgram theirs(use, reference, {});
    requireAllClose(ours.run(use.inputs), theirs.run(use.inputs), Rounding, "output");
    requireAllClose(ours.differentiate(use.inputs), theirs.differentiate(use.inputs), Rounding,
                    "the gradient of input");
}

} // namespace backstep::test

#include "core/ops/Operator.h"
#include "tests/ops/Harness.h"
#include "tests/support/Suite.h"
#include "tests/support/devices/TestDevices.h"

#include <limits>
#include <random>

namespace backstep::test {

class BadOperandsTest : public QObject {
    Q_OBJECT

    static void run(const std::string& op, const std::vector<std::string>& inputs, const Attributes& attributes = {},
                    int outputCount = 1, const QString& deviceName = "cpu")
    {
        OperatorCase use{.op = op, .attributes = attributes, .outputs = Tensors(outputCount, Tensor::scalar(false))};
        for (const std::string& text : inputs)
            use.inputs.push_back(text.empty() ? Tensor() : parseTensor(text));
        NodeProgram(use, device(deviceName), {}).run(use.inputs);
    }

    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(m_random() % limit); }

    Dims oddIntegers(std::int64_t count)
    {
        const Dims extremes{std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
        Dims values(count);
        for (std::int64_t& value : values)
            value = below(8) == 0 ? extremes[below(2)] : below(9) - 3;
        return values;
    }

    /// Like `original` but for its elements, and perhaps its dtype or shape.
    Tensor oddTensor(const Tensor& original)
    {
        DType dtype = original.defined() ? original.dtype() : DType::Int64;
        Dims sizes = original.defined() ? original.sizes().vec() : Dims();
        const std::int64_t change = below(4);
        if (change == 0)
            dtype = static_cast<DType>(below(5));
        if (change == 1)
            sizes.resize(below(4), 2);
        if (change == 2 && !sizes.empty())
            sizes[below(countOf(sizes))] = below(4);
        return Tensor::fromInts(dtype, sizes, oddIntegers(elementCount(sizes)));
    }

    Attribute oddAttribute(const Attribute& like)
    {
        if (const auto* text = std::get_if<std::string>(&like))
            return std::string(*text).insert(below(countOf(*text) + 1), 1, ".,->i"[below(5)]);
        if (const auto* list = std::get_if<Dims>(&like))
            return oddIntegers(below(2) == 0 ? countOf(*list) : below(5));
        if (const auto* tensor = std::get_if<Tensor>(&like))
            return oddTensor(*tensor);
        return oddIntegers(1).front();
    }

    OperatorCase damaged(OperatorCase use)
    {
        const std::vector<AttributeSpec>& specs = findOperator(use.op)->attributes;
        const std::int64_t target = below(countOf(use.inputs) + countOf(specs));
        if (target < countOf(use.inputs)) {
            use.inputs[target] = below(10) == 0 ? Tensor() : oddTensor(use.inputs[target]);
        } else {
            const AttributeSpec& spec = specs[target - countOf(use.inputs)];
            Attribute& value = use.attributes.try_emplace(spec.name, spec.value).first->second;
            value = oddAttribute(value);
        }
        return use;
    }

    std::mt19937_64 m_random{1};

private slots:
    void aCallIsCheckedAgainstItsDefinition()
    {
        VERIFY_ERROR(run("add", {"f32[2] 1"}), "add needs its input 'b'");
        VERIFY_ERROR(run("add", {"", "f32[2] 1"}), "add needs its input 'a'");
        VERIFY_ERROR(run("max", {}), "max needs its input 'inputs'");
        VERIFY_ERROR(run("neg", {"f32[] 1", "f32[] 1"}), "neg has 1 input, but the node has 2");
        VERIFY_ERROR(run("neg", {"f32[] 1"}, {}, 2), "neg has 1 output, but the node has 2");
        VERIFY_ERROR(run("neg", {"f32[] 1"}, {{"axis", 1}}), "neg has no attribute 'axis'");
        VERIFY_ERROR(run("concat", {"f32[1] 1"}), "concat needs the attribute 'axis'");
        VERIFY_ERROR(run("softmax", {"f32[1] 1"}, {{"axis", 0.5}}), "'axis' must be an integer, but is a number");
    }

    void whatIsNotSupportedIsNamed()
    {
        VERIFY_ERROR(run("cast", {"f32[] 1"}, {{"to", "float8"}}), "but is 'float8'");
        VERIFY_ERROR(run("scatter_nd", {"f32[2] 1", "i64[1] 0", "f32[] 1"}, {{"reduction", "mean"}}),
                     "reduction 'mean' is not supported; the choices are 'none', 'add'");
    }

    void messagesSayWhatCame()
    {
        VERIFY_ERROR(run("add", {"f32[2] 1", "i64[] 1"}), "one dtype, but are f32[2] and i64[]");
        VERIFY_ERROR(run("add", {"i32[2] 1", "i64[] 1"}), "one dtype, but are i32[2] and i64[]");
        VERIFY_ERROR(run("and", {"f32[2] 1", "f32[2] 1"}), "must hold bools, but is f32[2]");
        VERIFY_ERROR(run("sigmoid", {"i64[2] 1"}), "must hold floats, but is i64[2]");
        VERIFY_ERROR(run("matmul", {"f32[2,3] 1", "f32[2] 1"}), "cannot multiply f32[2,3] by f32[2]");
        VERIFY_ERROR(run("reshape", {"f32[2,3] 1", "i64[2] 4 -1"}), "cannot reshape f32[2,3] to [4,-1]");
        VERIFY_ERROR(run("reduce_sum", {"f32[2,3] 1", "i64[2] 1 -1"}), "name axis 1 twice");
        VERIFY_ERROR(run("split", {"f32[5] 1", "i64[2] 2 2"}, {}, 2), "into 2 parts of lengths [2,2]");
        VERIFY_ERROR(run("range", {"i64[] 0", "i64[] 3", "i64[] 0"}), "'delta' must not be 0");
        VERIFY_ERROR(run("range", {"f32[] 0", "f32[] nan", "f32[] 1"}), "bounds must be finite");
        VERIFY_ERROR(run("conv", {"f32[1,3,4] 1", "f32[2,2,2] 1"}), "channels of f32[1,3,4] do not fit");
        VERIFY_ERROR(run("max_pool", {"f32[1,1,2] 1"}, {{"kernel_shape", Dims{3}}}), "a window of 3 does not fit");
        VERIFY_ERROR(run("einsum", {"f32[2] 1"}, {{"equation", "ij"}}), "'ij' do not fit f32[2]");
    }

    void everyCoordinateIsRangeChecked_data() { addDeviceRows(); }
    void everyCoordinateIsRangeChecked()
    {
        QFETCH(const QString, device);
        const auto runThere = [&](const std::string& op, const std::vector<std::string>& inputs) {
            run(op, inputs, {}, 1, device);
        };
        const char* expected = "out of range";
        VERIFY_ERROR(runThere("gather", {"f32[3,4] 1", "i64[] 3"}), expected);
        VERIFY_ERROR(runThere("gather", {"f32[3,4] 1", "i64[2] 0 -4"}), expected);
        VERIFY_ERROR(runThere("gather", {"f32[0,4] 1", "i64[2] 0"}), expected);
        VERIFY_ERROR(runThere("gather_elements", {"f32[3] 1", "i64[2] 0 3"}), expected);
        VERIFY_ERROR(runThere("scatter_elements", {"f32[3] 1", "i64[2] 0 3", "f32[2] 1"}), expected);
        VERIFY_ERROR(runThere("negative_log_likelihood_loss", {"f32[2,3] 1", "i64[2] 0 -1"}), expected);
        // (0, 4) would flatten to the good position of (1, 0).
        VERIFY_ERROR(runThere("gather_nd", {"f32[3,4] 1", "i64[2] 0 4"}), expected);
        VERIFY_ERROR(runThere("gather_nd", {"f32[3,4] 1", "i64[2,2] 0 4 1 1"}), expected);
        VERIFY_ERROR(runThere("gather_nd", {"f32[9,4] 1", "i64[70,2] 4"}), expected);
        VERIFY_ERROR(runThere("scatter_nd", {"f32[3,4] 1", "i64[2] 0 4", "f32[] 1"}), expected);
        VERIFY_ERROR(runThere("scatter_nd", {"f32[3,4] 1", "i64[2,2] 2 -5 1 1", "f32[2] 1"}), expected);
        VERIFY_ERROR(runThere("scatter_nd", {"f32[9,4] 1", "i64[70,2] 4", "f32[70] 1"}), expected);
    }

    /// A crash, or any exception but an Error, is the failure.
    void damagedCasesRunOrAreRefused()
    {
        int refused = 0;
        for (int round = 0; round < 12; ++round) {
            for (const OperatorCase& original : recordedCases()) {
                OperatorCase use = damaged(original);
                const QString message = errorOf([&] {
                    use.outputs = NodeProgram(use, device("cpu"), {}).run(use.inputs);
                    NodeProgram(use, device("cpu"), {}).differentiate(use.inputs);
                });
                refused += message == "no error" ? 0 : 1;
            }
        }
        QVERIFY(refused > countOf(recordedCases()));
    }
};

const Registration<BadOperandsTest> badOperandsTest;

} // namespace backstep::test

#include "BadOperandsTest.moc"

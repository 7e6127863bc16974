#include "core/diagnosis/Diagnosis.h"
#include "core/ir/Lint.h"
#include "core/runtime/Executable.h"
#include "core/runtime/program/Inference.h"
#include "tests/engine/Programs.h"

#include <cmath>

namespace backstep::test {
namespace {

constexpr std::string_view straightThrough = R"(graph(%x = [-1.7, 0.4, 0.6, 2.2], param %w = [1.0, 2.0, 3.0, 4.0]) {
    %y = custom_gradient(%x) @quantize {
        forward(%v) { %size = abs(%v)  return round(%v) }
        backward(%dy) { %dv = where(less(%size, 1.0), %dy, 0.0) @mask  return %dv }
    }
    return mul(%y, %w)
})";

/// z = tanh(a z + x), with the implicit gradient u = dz + a (1 - z²) u, which is also found by iterating.
constexpr std::string_view fixedPoint = R"(graph(%x = 0.3, param %a = 0.5, %steps = 40, %gain = 1.0) {
    %z = custom_gradient(%x, %a) @solve {
        forward(%fx, %fa) {
            %n, %root = while(0, 0.0) @iterate {
                cond(%i, %guess) { return less(%i, 40) }
                body(%i, %guess) { return add(%i, 1), tanh(add(mul(%fa, %guess), %fx)) }
            }
            return %root
        }
        backward(%dz) {
            %slope = sub(1.0, mul(%root, %root))
            %factor = mul(mul(%fa, %slope), %gain)
            %m, %adjoint = while(0, %dz) @adjoin {
                cond(%j, %u) { return less(%j, %steps) }
                body(%j, %u) { %pushed = mul(%factor, %u) @push  return add(%j, 1), add(%pushed, %dz) }
            }
            %dx = mul(%adjoint, %slope)
            return %dx, mul(%dx, %root)
        }
    }
    return mul(%z, 3.0)
})";

/// Each trip makes h into w sin(h), and says that the slope of sin(h) is its value.
constexpr std::string_view customInLoop = R"(graph(%x = f32[2000]{1}, param %w = 1.5) {
    %n, %last = while(0, %x) @steps {
        cond(%t, %h) { return less(%t, 12) }
        body(%t, %h) {
            %s = custom_gradient(%h) @wave {
                forward(%v) { %sine = sin(%v)  return identity(%sine) }
                backward(%ds) { %dv = mul(%ds, %sine) @scale  return %dv }
            }
            return add(%t, 1), mul(%s, %w)
        }
    }
    return reduce_mean(%last, keepdims=0)
})";

std::vector<double> gradientIn(const Executable::Gradients& result, std::string_view name)
{
    return findTensor(result.gradients, name)->toDoubles();
}

bool isNear(double actual, double expected)
{
    return std::abs(actual - expected) <= 1e-4 * std::abs(expected);
}

/// The titles of the findings, and of those that were merged into them.
std::string verdictOn(std::string_view text, const NamedTensors& inputs = {}, const RunOptions& options = {})
{
    Session session(parseGraph(text), inputs, device("cpu"), options);
    std::string titles;
    for (const Finding& finding : diagnose(session).findings) {
        titles += (titles.empty() ? "" : "; ") + finding.title;
        for (const Finding& merged : finding.merged)
            titles += "; " + merged.title;
    }
    return titles;
}

/// A graph of `%x`, which goes through a node with these blocks, and then through `tail`.
std::string aroundBlocks(std::string_view x, std::string_view blocks, std::string_view tail = "%y")
{
    return fmt::format("graph(%x = {}) {{ %y = custom_gradient(%x) @custom {{ {} }} return {} }}", x, blocks, tail);
}

} // namespace

class CustomGradientTest : public QObject {
    Q_OBJECT

private slots:
    void textKeepsResidualsAndScopes()
    {
        const auto graph = parseGraph(fixedPoint);
        QVERIFY(lint(*graph).empty());
        QCOMPARE(printGraph(*parseGraph(printGraph(*graph))), printGraph(*graph));
        VERIFY_ERROR(parseGraph(aroundBlocks("1.0", "forward(%v) { return %v } backward(%g) { return %g }", "%v")),
                     "%v is not defined here");
        VERIFY_ERROR(parseGraph(aroundBlocks("1.0", "forward(%v) { return %v } backward(%g) { return %g, %g }")),
                     "'backward' must return 1 value");
        graph->findNode("push")->replaceInput(0, graph->findValue("guess"));
        QCOMPARE(lint(*graph).at(0).message, "'push' reads 'guess' out of scope");
    }

    void aStraightThroughEstimatorGivesWhatItSays_data() { addDeviceRows(); }
    void aStraightThroughEstimatorGivesWhatItSays()
    {
        Executable executable(parseGraph(straightThrough), rowDevice());
        QCOMPARE(executable.run({}).at(0).tensor.toDoubles(), (std::vector{-2.0, 0.0, 3.0, 8.0}));
        const Executable::Gradients result = executable.differentiate({});
        QCOMPARE(gradientIn(result, "x"), (std::vector{0.0, 2.0, 3.0, 0.0}));
        QCOMPARE(gradientIn(result, "w"), (std::vector{-2.0, 0.0, 1.0, 2.0}));
        QCOMPARE(verdictOn(straightThrough), "");
    }

    void anImplicitGradientMatchesTheImplicitFunctionTheorem_data() { addDeviceRows(); }
    void anImplicitGradientMatchesTheImplicitFunctionTheorem()
    {
        double z = 0;
        for (int trip = 0; trip < 100; ++trip)
            z = std::tanh(0.5 * z + 0.3);
        const double dx = 3 * (1 - z * z) / (1 - 0.5 * (1 - z * z));
        for (const Precision precision : {Precision::Fast, Precision::Exact}) {
            const auto result = Executable(parseGraph(fixedPoint), rowDevice(), {}, precision).differentiate({});
            QVERIFY(isNear(gradientIn(result, "x")[0], dx));
            QVERIFY(isNear(gradientIn(result, "a")[0], dx * z));
            QCOMPARE(gradientIn(result, "gain")[0], 0.0);
        }
    }

    void eachTripReadsItsOwnResidualsUnderAnyBudget_data() { addDeviceRows(); }
    void eachTripReadsItsOwnResidualsUnderAnyBudget()
    {
        double h = 1;
        double dw = 0;
        double dx = 1;
        for (int trip = 0; trip < 12; ++trip) {
            const double s = std::sin(h);
            dw = s + 1.5 * s * dw;
            dx *= 1.5 * s;
            h = 1.5 * s;
        }
        for (const std::size_t budget : {std::size_t{0}, std::size_t{50'000}, std::size_t{1} << 30U}) {
            Executable executable(parseGraph(customInLoop), rowDevice(), {.memoryBudget = budget});
            QVERIFY(isNear(executable.run({}).at(0).tensor.item(), h));
            const Executable::Gradients result = executable.differentiate({});
            QVERIFY(isNear(gradientIn(result, "w")[0], dw));
            QVERIFY(isNear(gradientIn(result, "x")[7], dx / 2000));
        }
    }

    void absentGradientsAreZerosUnlessAllAre()
    {
        const auto gradientWith = [](std::string_view loss) {
            const std::string text = fmt::format(R"(graph(%x = 2.0) {{
                %a, %b = custom_gradient(%x) {{
                    forward(%v) {{ return %v, %v }}
                    backward(%da, %db) {{ return add(add(%da, mul(%db, 10.0)), 100.0) }} }}
                return {} }})",
                                                 loss);
            return gradientIn(Executable(parseGraph(text), device("cpu")).differentiate({}), "x")[0];
        };
        QCOMPARE(gradientWith("add(%a, %b)"), 111.0);
        QCOMPARE(gradientWith("%b"), 110.0);
        QCOMPARE(gradientWith("mul(%x, 7.0)"), 7.0);
    }

    void aGradientTakesItsInputsTypeButMustHaveItsShape()
    {
        const std::shared_ptr<const Graph> wide = parseGraph(aroundBlocks(
            "[1.0, 2.0]", "forward(%v) { return %v } backward(%g) { return f64[2]{3, 4} }", "add(%y, %x)"));
        const Tensor gradient = Executable(wide, device("cpu")).differentiate({}).gradients.at(0).tensor;
        QCOMPARE(gradient.dtype(), DType::Float32);
        QCOMPARE(gradient.toDoubles(), (std::vector{4.0, 5.0}));

        const std::shared_ptr<const Graph> scalar =
            parseGraph(aroundBlocks("[1.0, 2.0]", "forward(%v) { return %v } backward(%g) { return 1.0 }"));
        const std::string reason = "x is f32[2], but the backward block gives f32[] as its gradient";
        QCOMPARE(inferTypes(*scalar, {}, *device("cpu")).problems.at(0).message, reason);
        VERIFY_ERROR(Executable(scalar, device("cpu")).differentiate({}),
                     "backward: custom_gradient custom: x is f32[2], but");
    }

    void stepsGoThroughTheBackwardBlockAndBack()
    {
        Session session(parseGraph(fixedPoint), {{"steps", Tensor::scalar<std::int64_t>(2)}}, device("cpu"));
        session.seek(positionAfter(*session.graph().root()->outputs()[0]->node(), {}, Pass::Backward));
        std::vector<Position> positions{session.position()};
        std::vector<std::string> places;
        while (session.position() != Position::end()) {
            session.move(Motion::Step);
            positions.push_back(session.position());
            places.push_back(session.place().toString());
        }
        QCOMPARE(places.front(), "backward: entering the backward block of solve");
        std::erase_if(places,
                      [](const std::string& place) { return !place.ends_with("push") && !place.ends_with("adjoin"); });
        QCOMPARE(places, (std::vector<std::string>{"backward, adjoin trip 0: mul push",
                                                   "backward, adjoin trip 1: mul push", "backward: while adjoin"}));
        for (positions.pop_back(); !positions.empty(); positions.pop_back()) {
            session.move(Motion::Step, Direction::Reverse);
            QVERIFY2(session.position() == positions.back(), session.place().toString().c_str());
        }
    }

    void breakpointsAndValuesWorkInABackwardLoop_data() { addDeviceRows(); }
    void breakpointsAndValuesWorkInABackwardLoop()
    {
        Session session(parseGraph(fixedPoint), {}, rowDevice(), {.memoryBudget = 0});
        const auto isChosenTrip = [](Session& at) { return at.place().trips() == Dims{2}; };
        session.addBreakpoint(
            {.node = session.graph().findNode("push")->id(), .pass = Pass::Forward, .condition = isChosenTrip});
        for (const Direction direction : {Direction::Onward, Direction::Reverse}) {
            QCOMPARE(session.move(Motion::Continue, direction).reason, StopReason::Breakpoint);
            QCOMPARE(session.place().toString(), "backward, adjoin trip 2: mul push");
            const double factor = 0.5 * (1 - std::pow(valueOf(session, "root"), 2));
            QVERIFY(isNear(valueOf(session, "u"), 3 * (1 + factor + factor * factor)));
            VERIFY_ERROR(valueOf(session, "dx"), "not computed yet");
            session.move(Motion::Trip);
            QCOMPARE(session.place().toString(), "backward, adjoin trip 3: mul push");
            session.move(Motion::Finish);
            QCOMPARE(session.place().toString(), "backward: while adjoin");
        }
    }

    void aWhatIfInTheBackwardBlockChangesTheGradient()
    {
        Session session(parseGraph(straightThrough), {}, device("cpu"));
        const auto gradientAtTheEnd = [&] {
            session.seek(Position::end());
            return std::get<Tensor>(session.gradient(idOf(session, "x"))).toDoubles();
        };
        session.seek(after(session, "dy", {}, Pass::Backward));
        session.set(idOf(session, "dy"), Tensor::scalar(9.0F));
        QCOMPARE(gradientAtTheEnd(), (std::vector{0.0, 9.0, 9.0, 0.0}));
        session.seek(after(session, "dy", {}, Pass::Backward));
        session.set(idOf(session, "size"), Tensor::scalar(0.0F));
        QCOMPARE(gradientAtTheEnd(), std::vector(4, 9.0));
    }

    void nonFiniteValuesAreFollowedToWhereTheyAreBorn()
    {
        // The factor is about 3.7e8, and 3 times its fifth power is the first product that float32 cannot hold.
        QCOMPARE(verdictOn(fixedPoint, {{"gain", Tensor::scalar(1e9F)}}),
                 "Inf born in mul, backward, trip 4 of adjoin");
        QCOMPARE(verdictOn(aroundBlocks("-1.0",
                                        "forward(%v) { %r = sqrt(%v) return %v } backward(%g) { return mul(%g, %r) }")),
                 "NaN born in sqrt, forward");
        QCOMPARE(
            verdictOn(aroundBlocks("0.0", "forward(%v) { return %v } backward(%g) { return neg(%g) }", "sqrt(%y)")),
            "Inf born in sqrt, backward");
        // A block that mends its gradient leaves nothing to find.
        QCOMPARE(verdictOn(
                     aroundBlocks("0.0", "forward(%v) { return %v } backward(%g) { return min(%g, 1.0) }", "sqrt(%y)")),
                 "");
    }

    void originsCanBeAskedForInsideTheBackwardBlock()
    {
        Session session(parseGraph(aroundBlocks(
                            "0.0", "forward(%v) { return %v } backward(%g) { %d = neg(%g) return %d }", "sqrt(%y)")),
                        {}, device("cpu"));
        session.seek(after(session, "d", {}, Pass::Backward));
        QCOMPARE(findOrigins(session, idOf(session, "d"), Pass::Forward).at(0).title, "Inf born in sqrt, backward");
    }

    void aRunawayInTheBackwardBlockIsFound()
    {
        QCOMPARE(verdictOn(fixedPoint, {{"steps", Tensor::scalar<std::int64_t>(1000)}}, {.maxTrips = 50}),
                 "The loop adjoin runs past 50 trips");
    }

    void aParameterThatIsGivenNoGradientIsCutOff()
    {
        QCOMPARE(verdictOn(R"(graph(%x = 1.0, param %given = 2.0, param %captured = 3.0, param %refused = 4.0) {
            return custom_gradient(%given, %refused) {
                forward(%a, %b) { return mul(mul(round(%a), %b), %captured) }
                backward(%g) { return %g, none } } })"),
                 "The parameter captured is cut off by custom_gradient; The parameter refused is cut off by "
                 "custom_gradient");
    }
};

const Registration<CustomGradientTest> customGradientTest;

} // namespace backstep::test

#include "CustomGradientTest.moc"

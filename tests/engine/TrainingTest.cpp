#include "core/train/LiveTraining.h"
#include "tests/engine/Programs.h"

namespace backstep::test {
namespace {

using Paths = std::vector<std::string>;

Tree smallModel()
{
    return Tree::fromKeyPaths({{"layers.0.w", floats({1})}, {"layers.0.b", floats({0})}, {"extras.z", floats({2})}});
}

} // namespace

class TrainingTest : public QObject {
    Q_OBJECT

private slots:
    void keyPathsAreInPreOrderAndCanBeFiltered()
    {
        Tree tree = smallModel();
        const auto all = [&](const Tree::Filter& filter) { return tree.keyPaths(Tree::Depth::Recursive, filter); };
        QCOMPARE(tree.keyPaths(Tree::Depth::Direct, {}), (Paths{"layers", "extras"}));
        QCOMPARE(all({}), (Paths{"layers", "layers.0", "layers.0.w", "layers.0.b", "extras", "extras.z"}));
        QCOMPARE(all({Tree::Kind::Record}), (Paths{"layers", "layers.0", "extras"}));
        QCOMPARE(all({.globs = {"*.w", "extras"}}), (Paths{"layers.0.w", "extras"}));
        tree.setReadOnly("layers", true);
        QCOMPARE(all({Tree::Kind::Tensor, true}), Paths{"extras.z"});
        QCOMPARE(tree.at("extras.z").tensor().item(), 2.0);
        QVERIFY_THROWS_EXCEPTION(Error, tree.at("layers.1"));
    }

    void anyNameIsItsOwnKeyPath()
    {
        NamedTensors tensors;
        for (const char* name : {"w", "w.1", "cell.weight_ih", ".hidden", "a..b", "end.", "x[0]", "/Const:0", "."})
            tensors.push_back({name, floats({static_cast<double>(tensors.size())})});
        Tree tree = Tree::fromKeyPaths(tensors);
        QCOMPARE(tree.named().size(), tensors.size());
        for (const auto& [name, tensor] : tensors)
            QCOMPARE(tree.at(name).tensor().item(), tensor.item());
        tree.setReadOnly("w", true);
        QCOMPARE(tree.selected({.onlyWritable = true}).tensors().size(), tensors.size() - 1);
    }

    void treesFlattenAndRebuild()
    {
        Tree tree = smallModel();
        std::vector<Tensor> tensors = tree.tensors();
        std::ranges::reverse(tensors);
        QCOMPARE(tree.rebuilt(tensors).at("extras.z").tensor().item(), 1.0);
        QVERIFY_THROWS_EXCEPTION(Error, tree.rebuilt(ArrayRef<Tensor>(tensors).slice(1)));
        tree.setReadOnly("extras", true);
        QVERIFY_THROWS_EXCEPTION(Error, tree.assign(tensors));
        QCOMPARE(tree.at("extras.z").tensor().item(), 2.0);
    }

    void copyingToADeviceLeavesTheTreeAlone()
    {
        const auto vulkan = device("vulkan");
        const Tree tree = smallModel();
        const Tree copy = tree.copiedTo(*vulkan, *vulkan);
        QVERIFY(std::ranges::none_of(copy.tensors(), &Tensor::isOnHost));
        QVERIFY(std::ranges::all_of(tree.tensors(), &Tensor::isOnHost));
        QCOMPARE(copy.copiedTo(vulkan->host(), *vulkan).at("extras.z").tensor().item(), 2.0);
    }

    void curvesStayBoundedAndKeepASpike()
    {
        TrainingCurves curves;
        for (std::int64_t step = 0; step < 20'000; ++step)
            curves.add({.step = step, .loss = 3, .parameters = {{step == 777 ? 1e9 : 1.0}}});
        QCOMPARE_LE(curves.points().size(), TrainingCurves::mostPoints);
        QCOMPARE(curves.points().back().lastStep, 19'999);
        QCOMPARE(curves.points().back().loss, 3.0);
        QCOMPARE(std::ranges::count(curves.points(), 1e9, [](const auto& point) { return point.gradientNorms[0]; }), 1);
    }

    void theHeatMapHasEachTripsGradient()
    {
        const std::shared_ptr<const Graph> graph = parseGraph(
            "graph g(param %w = f32[1]{2}) {\n%n, %y = while(0, %w) @doubling {\ncond(%t, %h) { return less(%t, 3) }\n"
            "body(%t, %h) { return add(%t, 1), mul(%h, 2.0) } }\nreturn %y }");
        LiveTraining training(
            {.project = {graph}, .state = {{TrainingOptions::Optimizer::Sgd, 0.125}}, .devices = {device("cpu")}});
        const StepReport report = training.step();
        QCOMPARE(report.loss, 16.0);
        QCOMPARE(report.parameters[0].updateRatio, 0.5);
        QCOMPARE(training.curves().loopName(), "doubling");
        QCOMPARE(training.curves().columns().at(0).norms, (std::vector{8.0, 4.0, 2.0}));
    }
};

const Registration<TrainingTest> trainingTest;

} // namespace backstep::test

#include "TrainingTest.moc"

// How long a model of 10,000 nodes takes from its file to the screen, and a frame of panning over it.
#include "core/cpu/CpuDevice.h"
#include "core/formats/Model.h"
#include "core/ir/Text.h"
#include "core/jit/Host.h"
#include "ui/canvas/GraphView.h"

#include <QApplication>
#include <QElapsedTimer>
#include <QFile>
#include <QMouseEvent>
#include <QTemporaryDir>

#include <algorithm>
#include <random>

namespace backstep {
namespace {

constexpr int NodeCount = 10'000;
constexpr QSize CanvasSize(1600, 900);
constexpr int FrameCount = 60;

/// Transformer layers as an exporter writes them. Every layer reads one mask, and one in four the output of a layer
/// far back, so there are wires of all lengths.
class ModelWriter {
public:
    explicit ModelWriter(bool isGrouped) : m_isGrouped(isGrouped) {}

    std::string run()
    {
        Block& root = *m_graph.root();
        m_mask = input("mask");
        std::vector<Value*> outputs{input("x")};
        std::mt19937 random(1);
        while (m_count < NodeCount) {
            const std::size_t index = outputs.size() - 1;
            const std::string module = fmt::format("stages.{}.layers.{}", index / 16, index % 16);
            Value* result = m_isGrouped && index % 4 == 1 ? loop(root, outputs.back(), module)
                                                          : layer(root, outputs.back(), module);
            m_module = module;
            outputs.push_back(index % 4 == 3 ? add(root, "add", {result, outputs[random() % index]}) : result);
        }
        root.registerOutput(outputs.back());
        return printGraph(m_graph);
    }

private:
    Value* input(const char* name)
    {
        Value* value = m_graph.root()->addInput(name);
        value->setType(Type::tensor(DType::Float32, {8, 8}));
        return value;
    }

    Value* weight()
    {
        Value* value = input(fmt::format("{}.weight_{}", m_module, m_count).c_str());
        value->setStored(Stored{Tensor::full(DType::Float32, {8, 8}, 0.1), true});
        return value;
    }

    Value* add(Block& block, std::string_view op, ArrayRef<Value*> inputs, Attributes attributes = {})
    {
        ++m_count;
        Node* node = block.append(op, inputs, std::move(attributes));
        if (m_isGrouped)
            node->setProvenance({.modulePath = m_module});
        return node->output();
    }

    /// Constants are not counted among the nodes.
    template <typename Number>
    static Value* constant(Block& block, Number number)
    {
        return block.append(op::Constant, {}, {{"value", Tensor::scalar(number)}})->output();
    }

    Value* linear(Block& block, Value* x) { return add(block, "add", {add(block, "matmul", {x, weight()}), weight()}); }

    Value* norm(Block& block, Value* x, const std::string& module)
    {
        m_module = module;
        Value* centred = add(block, "sub", {x, add(block, "reduce_mean", {x})});
        Value* variance = add(block, "reduce_mean", {add(block, "pow", {centred, constant(block, 2.0F)})});
        Value* spread = add(block, "sqrt", {add(block, "add", {variance, constant(block, 1e-5F)})});
        return add(block, "mul", {add(block, "div", {centred, spread}), weight()});
    }

    Value* layer(Block& block, Value* x, const std::string& module)
    {
        Value* normed = norm(block, x, module + ".norm1");
        m_module = module + ".attention";
        Value* query = linear(block, normed);
        Value* key = add(block, "transpose", {linear(block, normed)});
        Value* value = linear(block, normed);
        Value* scores = add(block, "mul", {add(block, "matmul", {query, key}), constant(block, 0.35F)});
        Value* weights = add(block, "softmax", {add(block, "add", {scores, m_mask})});
        Value* attended = add(block, "add", {x, linear(block, add(block, "matmul", {weights, value}))});
        normed = norm(block, attended, module + ".norm2");
        m_module = module + ".mlp";
        return add(block, "add", {attended, linear(block, add(block, "tanh", {linear(block, normed)}))});
    }

    Value* loop(Block& block, Value* x, const std::string& module)
    {
        m_module = module;
        Node& node = *add(block, op::While, {constant(block, std::int64_t{0}), x})->node();
        Block& predicate = *node.blocks()[0];
        Block& body = *node.blocks()[1];
        predicate.replaceOutput(0,
                                add(predicate, "less", {predicate.inputs()[0], constant(predicate, std::int64_t{3})}));
        body.replaceOutput(0, add(body, "add", {body.inputs()[0], constant(body, std::int64_t{1})}));
        body.replaceOutput(1, layer(body, body.inputs()[1], module));
        return node.output(1);
    }

    bool m_isGrouped;
    Graph m_graph{"large"};
    Value* m_mask = nullptr;
    std::string m_module;
    int m_count = 0;
};

double millisecondsOf(const std::function<void()>& action)
{
    QElapsedTimer timer;
    timer.start();
    action();
    return static_cast<double>(timer.nsecsElapsed()) / 1e6;
}

void awaitPicture(GraphView& view)
{
    while (view.stage().isLayingOut())
        QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
    view.repaint();
}

/// The time that 19 frames in 20 stay under, of a drag with the middle button.
double panningFrame(GraphView& view, int pixelsPerFrame, bool repaintsAll)
{
    QPoint pointer(800, 450);
    const auto send = [&](QEvent::Type type, Qt::MouseButton button) {
        QMouseEvent event(type, pointer, pointer, button, Qt::MiddleButton, {});
        QApplication::sendEvent(view.viewport(), &event);
    };
    view.repaint();
    send(QEvent::MouseButtonPress, Qt::MiddleButton);
    std::vector<double> times;
    for (int frame = 0; frame < FrameCount; ++frame) {
        pointer += QPoint(-pixelsPerFrame, frame / 20 % 2 == 0 ? 4 : -4);
        times.push_back(millisecondsOf([&] {
            send(QEvent::MouseMove, Qt::NoButton);
            if (repaintsAll)
                view.overlay().setFindings({});
            view.repaint();
        }));
    }
    send(QEvent::MouseButtonRelease, Qt::MiddleButton);
    std::ranges::sort(times);
    return times[FrameCount * 19 / 20];
}

class Report {
public:
    void add(std::string_view what, double milliseconds, double limit = 0)
    {
        const bool misses = limit > 0 && milliseconds >= limit;
        m_hasMiss |= misses;
        fmt::print("  {:<42}{:8.1f} ms{}{}\n", what, milliseconds, limit > 0 ? fmt::format("  (under {})", limit) : "",
                   misses ? "  MISSED" : "");
    }

    bool hasMiss() const { return m_hasMiss; }

private:
    bool m_hasMiss = false;
};

void measure(const std::string& path, Report& report)
{
    GraphView view;
    view.commands().setEditable(true);
    view.resize(CanvasSize);
    view.show();
    QCoreApplication::processEvents();
    std::shared_ptr<const Graph> graph;
    const double reading = millisecondsOf([&] { graph = loadModel(path); });
    const double opening = millisecondsOf([&] {
        view.setGraph(graph);
        awaitPicture(view);
    });
    report.add("reading the file", reading);
    report.add("laying out and drawing", opening);
    report.add("opened", reading + opening, 1000);

    const auto inference = std::make_shared<Inference>(inferTypes(*graph, {}, *createCpuDevice()));
    report.add("laid out again, with types and all open", millisecondsOf([&] {
                   view.setInference(inference);
                   view.expander().expandAll();
                   awaitPicture(view);
               }));
    const std::vector<Node*>& nodes = graph->root()->nodes();
    const Node& middle = **std::find_if(nodes.begin() + std::ssize(nodes) / 2, nodes.end(),
                                        [](const Node* node) { return node->op() == "tanh"; });
    for (const double zoom : {1.0, 0.4}) {
        view.selector().reveal({middle.id()});
        view.camera().setZoom(zoom);
        report.add(fmt::format("panning at {}%", zoom * 100), panningFrame(view, 40, false), 16);
        report.add("  with every frame drawn whole", panningFrame(view, 40, true));
    }
    view.camera().fit();
    report.add("panning, fitted", panningFrame(view, 3, false), 33);
    view.camera().fit();
    report.add("  with every frame drawn whole", panningFrame(view, 3, true), 33);

    const Edited edited =
        applyEdit({.graph = graph}, edits::followedBy(edits::addNode(rootBlock, "relu"), [&](const Created& created) {
                      return edits::dropOnWire(created.nodes[0], {middle.id(), 0});
                  }));
    report.add("shown after inserting a node", millisecondsOf([&] {
                   view.setEditedGraph(edited.project.graph, {}, edited.created);
                   awaitPicture(view);
               }));
}

} // namespace
} // namespace backstep

int main(int argc, char** argv)
{
    backstep::provideHosts(backstep::createCpuDevice);
    if (!qEnvironmentVariableIsSet("QT_QPA_PLATFORM"))
        qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    const QTemporaryDir folder;
    backstep::Report report;
    for (const bool isGrouped : {false, true}) {
        fmt::print("{} nodes, {}\n", backstep::NodeCount, isGrouped ? "grouped by module, with loops" : "flat");
        QFile file(folder.filePath("large.bir"));
        if (!file.open(QIODevice::WriteOnly) || file.write(backstep::ModelWriter(isGrouped).run().c_str()) < 0)
            return 2;
        file.close();
        backstep::measure(file.fileName().toStdString(), report);
    }
    return report.hasMiss() ? 1 : 0;
}

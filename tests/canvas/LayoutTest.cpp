#include "core/formats/Model.h"
#include "core/project/editing/Edits.h"
#include "tests/canvas/Fixtures.h"
#include "tests/support/Suite.h"
#include "ui/canvas/diagram/Arrange.h"
#include "ui/canvas/diagram/Composition.h"
#include "ui/canvas/diagram/Viewpoints.h"
#include "ui/canvas/layout/DifferenceSolver.h"

#include <QDirIterator>

namespace backstep::test {
namespace {

using canvas::Box;
using canvas::Diagram;
using canvas::Wire;

QString boxFault(const Diagram& diagram, const canvas::Section& section)
{
    for (const int index : section.boxes) {
        const Box& box = diagram.boxes[index];
        if (!box.rect.isEmpty() && !section.rect.contains(box.rect))
            return box.title + " sticks out of its section";
        for (const int other : section.boxes) {
            if (other < index && box.rect.intersects(diagram.boxes[other].rect))
                return box.title + " overlaps " + diagram.boxes[other].title;
        }
    }
    return {};
}

bool touches(const Box& box, const QPointF& point)
{
    return box.rect.adjusted(-0.5, -0.5, 0.5, 0.5).contains(point);
}

QString wireFault(const Diagram& diagram, const canvas::Section& section, const Wire& wire, bool isAutomatic)
{
    const QString name = "the wire from " + diagram.boxes[wire.from.box].title;
    if (!touches(diagram.boxes[wire.from.box], wire.route.front()) ||
        !touches(diagram.boxes[wire.to.box], wire.route.back()))
        return name + " has a loose end";
    if (wire.isVertical() && wire.route.back().y() <= wire.route.front().y())
        return name + " runs upwards";
    for (std::size_t at = 1; at < wire.route.size(); ++at) {
        if (isAutomatic && wire.route[at].x() < wire.route[at - 1].x())
            return name + " runs backwards";
        const QRectF stretch = QRectF(wire.route[at - 1], wire.route[at]).normalized().adjusted(-0.1, -0.1, 0.1, 0.1);
        for (const int index : section.boxes) {
            const Box& box = diagram.boxes[index];
            if (stretch.intersects(box.rect.adjusted(box.inset + 0.5, 0.5, -box.inset - 0.5, -0.5)) &&
                !box.rect.isEmpty())
                return name + " runs through " + box.title;
        }
    }
    return {};
}

/// The first broken promise of the layout, or nothing.
QString layoutFault(const Diagram& diagram, bool isAutomatic = true)
{
    for (const Box& frame : diagram.boxes) {
        for (const canvas::Section& section : frame.sections) {
            QString fault = boxFault(diagram, section);
            for (auto wire = section.wires.begin(); fault.isEmpty() && wire != section.wires.end(); ++wire)
                fault = wireFault(diagram, section, diagram.wires[*wire], isAutomatic);
            if (!fault.isEmpty())
                return fault;
        }
    }
    return {};
}

/// Two wires on one line would look like one, unless they share an end.
QString sharedLineFault(const Diagram& diagram)
{
    const auto stretch = [](const Wire& wire, std::size_t at) {
        return QRectF(wire.route[at - 1], wire.route[at]).normalized().adjusted(-0.5, -0.5, 0.5, 0.5);
    };
    for (const Wire& one : diagram.wires) {
        for (const Wire& other : diagram.wires) {
            if (one.parent != other.parent || one.from == other.from || one.to == other.to)
                continue;
            for (std::size_t pair = 0; pair < (one.route.size() - 1) * (other.route.size() - 1); ++pair) {
                const QRectF shared =
                    stretch(one, 1 + pair % (one.route.size() - 1)) & stretch(other, 1 + pair / (one.route.size() - 1));
                if (std::max(shared.width(), shared.height()) > 2)
                    return diagram.boxes[one.from.box].title + " and " + diagram.boxes[other.from.box].title +
                           " share a line";
            }
        }
    }
    return {};
}

/// Follows wires back through passages, which must carry one value all the way.
bool arrives(const Diagram& diagram, const Value& value, int box)
{
    return std::ranges::any_of(diagram.wires, [&](const Wire& wire) {
        const Box& from = diagram.boxes[wire.from.box];
        return wire.to.box == box && wire.value == &value &&
               (from.kind != Box::Kind::Passage || arrives(diagram, value, wire.from.box));
    });
}

QString wiringFault(const canvas::Subject& subject, const Diagram& diagram)
{
    QString fault;
    forEachNode(*subject.graph->root(), [&](const Node& node) {
        const int box = diagram.boxOfNode[node.id()];
        if (box < 0 && !subject.folding.isHidden(node))
            fault = QString::fromStdString(node.name() + " is not shown");
        if (box < 0 || diagram.boxes[box].kind != Box::Kind::Operator)
            return;
        for (const Value* input : node.inputs()) {
            for (const Value* source : subject.folding.sources(*input)) {
                if (!arrives(diagram, *source, box))
                    fault = QString::fromStdString(source->name() + " does not reach " + node.name());
            }
        }
    });
    return fault;
}

QString faultOf(const canvas::Subject& subject, const canvas::Viewpoint& viewpoint)
{
    const Diagram diagram = canvas::layOutDiagram(subject, viewpoint);
    return layoutFault(diagram) + (viewpoint.entered ? QString() : wiringFault(subject, diagram));
}

Edit randomEdit(std::mt19937& random, const Diagram& diagram, bool movesByHand)
{
    const auto below = [&](auto limit) { return static_cast<int>(random() % limit); };
    std::vector<const Node*> nodes;
    for (const Box& box : diagram.boxes) {
        if (box.node && !box.node->inputs().empty() && !box.node->outputs().empty())
            nodes.push_back(box.node);
    }
    if (nodes.empty())
        return edits::addNode(rootBlock, "tanh");
    const Node& node = *nodes[below(nodes.size())];
    const InputPort port{node.id(), below(node.inputs().size())};
    Edit addition = edits::addNode(idOf(*node.block()), "sub");
    const HandPosition position{below(700) - 100.0, below(400) - 100.0};
    switch (below(movesByHand ? 9 : 6)) {
    case 0: return addition;
    case 1:
        return edits::followedBy(addition,
                                 [port](const Created& created) { return edits::dropOnWire(created.nodes[0], port); });
    case 2: return edits::removeAndHeal({node.id()});
    case 3: return edits::wrapInCall({node.id()});
    case 4:
    case 5: return edits::connect(nodes[below(nodes.size())]->output()->id(), port);
    case 6: return edits::placedAt(below(2) == 0 ? addition : edits::addWhile(idOf(*node.block())), position);
    default: return edits::move({{{Anchor::Kind::Node, node.id()}, position}});
    }
}

} // namespace

class LayoutTest : public QObject {
    Q_OBJECT

private slots:
    void solverFindsTheOptimum()
    {
        std::mt19937 random(1);
        const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
        struct Rule {
            int first, second, distance, weight;
        };
        for (int round = 0; round < 40; ++round) {
            // A weight of 0 makes a requirement.
            std::vector<Rule> rules;
            canvas::DifferenceSolver solver(4);
            for (int count = 0; count < 6; ++count) {
                const int first = below(3);
                const Rule rule = rules.emplace_back(Rule{first, first + 1 + below(3 - first), below(5) - 2, below(4)});
                if (rule.weight == 0)
                    solver.require(rule.first, rule.second, rule.distance);
                else
                    solver.prefer(rule.first, rule.second, rule.distance, rule.weight);
            }
            const auto costOf = [&](const std::vector<int>& x) {
                int cost = 0;
                for (const Rule& rule : rules) {
                    const int excess = x[rule.second] - x[rule.first] - rule.distance;
                    cost += rule.weight == 0 && excess < 0 ? 10'000 : rule.weight * std::abs(excess);
                }
                return cost;
            };
            int cheapest = 10'000;
            for (int trial = 0; trial < 13 * 13 * 13; ++trial)
                cheapest = std::min(cheapest, costOf({0, trial % 13 - 6, trial / 13 % 13 - 6, trial / 169 - 6}));
            QCOMPARE(costOf(solver.solve()), cheapest);
        }
    }

    void untanglesWiresAndStraightensThem()
    {
        // Three chains, listed so that their first order crosses.
        canvas::LayoutProblem problem{std::vector<canvas::LayoutProblem::Box>(6, {80, 40})};
        problem.edges = {{0, 20, 5, 20}, {1, 20, 4, 20}, {2, 20, 3, 20}};
        for (const auto& route : canvas::layOutBlock(problem).routes)
            QCOMPARE(route.front().y(), route.back().y());
    }

    void foldsALongChainIntoStacks()
    {
        canvas::LayoutProblem problem{std::vector<canvas::LayoutProblem::Box>(12, {80, 40, canvas::Pin::None, true})};
        for (int box = 1; box < 12; ++box)
            problem.edges.push_back({box - 1, 20, box, 20});
        problem.stacking.limit = 4;
        std::map<int, int> boxesByColumn;
        for (const auto& box : canvas::layOutBlock(problem).boxes)
            ++boxesByColumn[box.corner.x()];
        QCOMPARE(boxesByColumn.size(), 3U);
    }

    void keepsItsPromisesOnRealModels_data()
    {
        QTest::addColumn<QString>("path");
        QDirIterator files(BACKSTEP_TEST_DATA "/cases", {"*.onnx"}, QDir::Files, QDirIterator::Subdirectories);
        while (files.hasNext()) {
            const QString path = files.next();
            QTest::newRow(qPrintable(path.section(u'/', -2))) << path;
        }
    }

    void keepsItsPromisesOnRealModels()
    {
        QFETCH(QString, path);
        const std::shared_ptr<const Graph> graph = loadModel(path.toStdString());
        const canvas::Subject folded(graph, false);
        QCOMPARE(faultOf(folded, canvas::firstViewpoint(folded)), "");
        QCOMPARE(sharedLineFault(canvas::layOutDiagram(folded, canvas::firstViewpoint(folded))), "");
        const canvas::Subject whole(graph, true);
        QCOMPARE(faultOf(whole, {nullptr, whole.grouping.everything(), {4, true}}), "");
    }

    void keepsItsPromisesOnRandomGraphs()
    {
        std::mt19937 random(2);
        for (int round = 0; round < 120; ++round) {
            const canvas::Subject subject(randomGraph(random, round), round % 3 == 0);
            canvas::Viewpoint viewpoint{nullptr, subject.grouping.everything(), {1 + round % 5, round % 2 == 0}};
            std::erase_if(viewpoint.open, [&](const canvas::Key&) { return random() % 4 == 0; });
            QCOMPARE(faultOf(subject, viewpoint), "");
            forEachNode(*subject.graph->root(), [&](const Node& node) {
                if (!node.blocks().empty() && !subject.folding.isHidden(node))
                    viewpoint.entered = &node;
            });
            QCOMPARE(faultOf(subject, viewpoint), "");
        }
    }

    void keepsItsPromisesWithVeryLongWires()
    {
        std::mt19937 random(3);
        const canvas::Subject subject(randomGraph(random, 800), true);
        QCOMPARE(faultOf(subject, {nullptr, subject.grouping.everything()}), "");
    }

    void keepsItsPromisesThroughEdits()
    {
        for (int round = 0; round < 40; ++round) {
            std::mt19937 random(round);
            const bool movesByHand = round % 2 == 0;
            Project project{.graph = round % 4 < 2 ? trackerGraph() : randomGraph(random, 30)};
            canvas::DiagramRequest request{.unfolded = {.isEditable = true},
                                           .opening = canvas::DiagramRequest::Opening::Everything};
            canvas::Composition composition;
            for (int step = 0; step < 14; ++step) {
                request.graph = project.graph;
                request.arrangement = project.arrangement;
                const Diagram diagram = canvas::compose(request, composition);
                const QString fault = layoutFault(diagram, !movesByHand) + wiringFault(*composition.subject, diagram);
                QVERIFY2(fault.isEmpty(), qPrintable(QString("round %1, step %2: ").arg(round).arg(step) + fault));
                request.opening = canvas::DiagramRequest::Opening::AsBefore;
                // Many a random wire is refused.
                errorOf([&] { project = applyEdit(project, randomEdit(random, diagram, movesByHand)).project; });
            }
        }
    }

    void isTheSameEveryTime()
    {
        const auto routes = [] {
            const canvas::Subject subject(programCase("kalman_filter"), false);
            QList<QPointF> points;
            for (const Wire& wire : canvas::layOutDiagram(subject, canvas::firstViewpoint(subject)).wires)
                points += QList<QPointF>(wire.route.begin(), wire.route.end());
            return points;
        };
        QVERIFY(routes().size() > 100);
        QCOMPARE(routes(), routes());
    }
};

const Registration<LayoutTest> layoutTest;

} // namespace backstep::test

#include "LayoutTest.moc"

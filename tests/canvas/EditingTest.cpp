#include "core/cpu/CpuDevice.h"
#include "core/ir/Text.h"
#include "tests/canvas/Desk.h"
#include "tests/canvas/Fixtures.h"
#include "tests/support/Suite.h"
#include "ui/theme/Theme.h"

#include <QApplication>
#include <QLineEdit>
#include <QMenu>
#include <QMimeData>
#include <QSignalSpy>
#include <QtTest/qtest_widgets.h>

namespace backstep::test {
namespace {

using edits::Side;

std::shared_ptr<const Graph> smallGraph()
{
    return parseGraph(R"(
        graph small(%x: f32[3], %y: f32[3], param %w = f32[3]{2}) {
            %a = tanh(%x) @tanh
            %b = mul(%a, 0.5) @mul
            %c = sub(%b, %y) @sub
            %d = div(%c, %w) @div
            return %d, %a
        })");
}

QString operandOf(const Desk& desk, const char* node, int position)
{
    const Value& operand = *desk.node(node).input(position);
    if (const Tensor* literal = operand.literal())
        return QString::fromStdString(formatType(literal->dtype(), literal->sizes())) +
               QString::number(literal->toDoubles()[0]);
    return operand.isMissing() ? "missing" : QString::fromStdString(operand.name());
}

QString namesOf(const std::vector<Value*>& values)
{
    QStringList names;
    for (const Value* value : values)
        names += QString::fromStdString(value->name());
    return names.join(u' ');
}

const Block& bodyOf(const Desk& desk, const char* frame)
{
    return *desk.node(frame).blocks().back();
}

/// Under the picture.
const QPoint openSpace(600, 640);

} // namespace

class EditingTest : public QObject {
    Q_OBJECT

private slots:
    void buildsNewtonsSquareRoot()
    {
        Desk desk;
        desk.view.camera().setZoom(1);
        desk.typeAt({110, 400}, "input x");
        desk.typeAt({300, 130}, "while");
        const auto block = [&](int index) { return desk.node("while").blocks()[index]; };
        const auto spot = [&](int index, int x, int y) {
            return desk.places.blockRect(idOf(*block(index))).topLeft() + QPoint(x, y);
        };
        const auto guess = [&](int index) { return desk.places.outputPoint(block(index)->inputs()[0]->id()); };
        const auto end = [&](int index) { return desk.places.inputPoint({block(index)->returnNode()->id(), 0}); };
        const auto x = [&] { return desk.places.outputPoint(desk.value("x")); };
        desk.drag(x(), desk.input("while", 0));
        QTest::mouseDClick(desk.view.viewport(), Qt::LeftButton, {},
                           desk.places.portRect(idOf(*block(1)), Side::Inputs, 0).center());
        desk.type("g");
        QCOMPARE(namesOf(desk.node("while").outputs()), "g.final");

        desk.moveTo(spot(1, 160, 110));
        QTest::keyClick(&desk.view, 'd');
        desk.type("iv");
        desk.carry(x(), desk.input("div", 0) - QPoint(40, 20));
        desk.moveTo(desk.input("div", 0));
        desk.drop();
        desk.drag(guess(1), desk.rectOf("div").center());
        desk.drag(desk.output("div"), spot(1, 250, 90));
        desk.type("+");
        desk.drag(guess(1), desk.input("add", 1));
        desk.typeAt(desk.output("add"), "mul 0.5");
        desk.drag(desk.output("mul"), end(1));

        desk.drag(guess(0), spot(0, 120, 45));
        desk.type("pow 2");
        desk.typeAt(desk.output("pow"), "sub");
        desk.drag(x(), desk.input("sub", 1));
        desk.typeAt(desk.output("sub"), "abs");
        desk.typeAt(desk.output("abs"), "> 1e-5");
        desk.drag(desk.output("greater"), end(0));
        desk.view.camera().fit();
        desk.drag(desk.output("while"), desk.places.adderPoint(rootBlock, Side::Outputs));

        Session session(desk.history.project().graph, {{"x", Tensor::scalar(2.0F)}}, createCpuDevice());
        session.move(Motion::Continue);
        QVERIFY(qAbs(std::get<Tensor>(session.value(desk.graph().root()->outputs().at(0)->id())).item() - 1.41421356) <
                1e-5);

        // Opened again, it looks as it was left.
        desk.view.camera().fit();
        const QMap<NodeId, QPoint> corners = desk.corners();
        desk.view.setGraph(desk.history.project().graph, desk.history.project().arrangement);
        desk.view.camera().fit();
        QCOMPARE(desk.corners(), corners);
        desk.view.commands().tidyUp();
        QVERIFY(desk.history.project().arrangement.positions.empty());
    }

    void readsWhatIsTyped_data()
    {
        QTest::addColumn<QString>("typed");
        QTest::addColumn<QString>("printed");
        const std::initializer_list<std::pair<const char*, const char*>> rows{
            {"sigm", "sigmoid(missing)"},
            {"ReduceSum", "reduce_sum(missing"},
            {"*2", "= 2.0|mul(missing, %constant)"},
            {"<= -1", "= -1.0|less_or_equal(missing, %constant)"},
            {"gather 1", "= 1\n|gather(missing, %constant)"},
            {"max 0", "= 0.0|max(missing, %constant)"},
            {"floor", "floor(missing)"},
            {"0.25", "0.25"},
            {"7", "7.0"},
            {"true", "true"},
            {"i32[2]{4, 5}", "i32[2]{4, 5}"},
            {"input t: f64[n,2]", "%t: f64[n,2]"},
            {"input t [4]", "%t: f32[4]"},
            {"parameter v = 3", "param %v = 3.0"},
            {"parameter v f32[2,2]", "param %v = f32[2,2]{1"},
            {"while 12", "while(|= 12"},
            {"if", "if(missing)"},
            {"call encoder", "@encoder"}};
        for (const auto& [typed, printed] : rows)
            QTest::newRow(typed) << typed << printed;
    }

    void readsWhatIsTyped()
    {
        QFETCH(QString, typed);
        QFETCH(QString, printed);
        Desk desk;
        desk.typeAt({400, 300}, typed);
        const QString text = QString::fromStdString(printGraph(desk.graph()));
        for (const QString& part : printed.split(u'|'))
            QVERIFY2(text.contains(part), qPrintable(text + desk.refusal));
    }

    void aMistakeKeepsThePromptOpen()
    {
        Desk desk;
        const auto* line = desk.view.findChild<QLineEdit*>("canvasPrompt");
        for (const char* typed : {"zzz", "[1, 2", "while soon", "input x f32["}) {
            desk.typeAt({400, 300}, typed);
            QVERIFY2(line->isVisible() && !desk.history.canUndo(), typed);
            QTest::keyClick(QApplication::focusWidget(), Qt::Key_Escape);
            QVERIFY(!line->isVisible() && desk.view.hasFocus());
        }
    }

    void takesDropsFromThePaletteButLeavesFiles()
    {
        Desk desk(smallGraph());
        const auto drop = [&](const char* type, const QPoint& point) {
            QMimeData data;
            data.setData(type, "exp");
            QDragEnterEvent enter(point, Qt::CopyAction, &data, Qt::LeftButton, {});
            QApplication::sendEvent(desk.view.viewport(), &enter);
            QDropEvent event(point, Qt::CopyAction, &data, Qt::LeftButton, {});
            return enter.isAccepted() && QApplication::sendEvent(desk.view.viewport(), &event);
        };
        QVERIFY(!drop("text/uri-list", openSpace));
        QVERIFY(drop(canvas::NodeMimeType, openSpace));
        QVERIFY(desk.rectOf("exp").contains(openSpace));
        QVERIFY(drop(canvas::NodeMimeType, desk.places.wirePoint({desk.node("sub").id(), 1})));
        QCOMPARE(desk.node("sub").input(1), desk.newest().output());
        QCOMPARE(namesOf(desk.newest().inputs()), "y");
    }

    void lightsLegalTargetsAndExplainsTheOthers()
    {
        Desk desk(smallGraph());
        desk.carry(desk.output("mul"), openSpace);
        QVERIFY(desk.shows(Theme::colors().accent, desk.input("div", 1)));
        QVERIFY(!desk.shows(Theme::colors().accent, desk.input("tanh", 0)));
        desk.moveTo(desk.input("tanh", 0));
        desk.drop();
        QVERIFY2(desk.hint().contains("cycle"), qPrintable(desk.hint()));
        QVERIFY(!desk.history.canUndo());

        desk.carry(desk.output("mul"), desk.input("div", 1));
        QTest::keyClick(&desk.view, Qt::Key_Escape);
        desk.drop();
        QVERIFY(!desk.history.canUndo());
    }

    void pullsWiresOffAndDrawsThemBackwards()
    {
        Desk desk(smallGraph());
        desk.drag(desk.input("sub", 1), desk.input("tanh", 0));
        QCOMPARE(operandOf(desk, "tanh", 0), "y");
        QCOMPARE(operandOf(desk, "sub", 1), "missing");
        QVERIFY(desk.shows(Theme::colors().warning, desk.input("sub", 1)));
        desk.drag(desk.input("sub", 1), desk.places.outputPoint(desk.value("x")));
        QCOMPARE(operandOf(desk, "sub", 1), "x");
        desk.drag(desk.input("sub", 1), openSpace);
        QCOMPARE(operandOf(desk, "sub", 1), "missing");
        desk.drag(desk.input("sub", 1), openSpace);
        desk.type("cos");
        QCOMPARE(desk.node("sub").input(1), desk.node("cos").output());

        desk.click(desk.places.wirePoint({desk.node("sub").id(), 1}));
        QTest::keyClick(&desk.view, Qt::Key_Delete);
        QCOMPARE(operandOf(desk, "sub", 1), "missing");
    }

    void foldedOperandsHavePorts()
    {
        Desk desk(smallGraph());
        desk.click(desk.input("mul", 1));
        desk.type("3");
        QCOMPARE(operandOf(desk, "mul", 1), "f32[]3");
        desk.click(desk.input("mul", 1));
        desk.type("y");
        QCOMPARE(operandOf(desk, "mul", 1), "y");
        QVERIFY(desk.places.outputPoint(desk.value("w")).isNull());
        QVERIFY(desk.choose(desk.rectOf("div").center(), "Show Operands as Nodes"));
        desk.drag(desk.places.outputPoint(desk.value("w")), desk.input("mul", 1));
        QCOMPARE(operandOf(desk, "mul", 1), "w");
    }

    void everyOperandOfARealModelHasItsOwnPort()
    {
        for (const char* name : {"elman_rnn", "kalman_filter", "transformer_block"}) {
            Desk desk(programCase(name));
            desk.view.expander().expandAll();
            desk.view.camera().setZoom(1);
            for (const NodeId id : desk.corners().keys()) {
                const Node& node = *desk.graph().node(id);
                QList<QPoint> ports;
                for (int position = 0; node.blocks().empty() && position < std::ssize(node.inputs()); ++position) {
                    const QPoint port = desk.places.inputPoint({id, position});
                    QVERIFY2(desk.view.nodeRect(id).adjusted(-1, -1, 1, 1).contains(port) && !ports.contains(port),
                             node.name().c_str());
                    ports += port;
                }
            }
        }
    }

    void whatIsMadeOrFoundDoesNotFoldAway()
    {
        Desk desk(trackerGraph());
        desk.typeAt(desk.places.outputPoint(desk.value("xs")), "size");
        const NodeId size = desk.newest().id();
        desk.typeAt(desk.output("size"), "identity");
        desk.view.selector().clear();
        QVERIFY(!desk.view.expander().hiddenNodes().contains(size));

        QVERIFY(desk.view.expander().hiddenNodes().contains(desk.node("count").id()));
        desk.view.selector().selectNodes({desk.node("count").id()});
        QVERIFY(!desk.view.expander().hiddenNodes().contains(desk.node("count").id()));
        QVERIFY(desk.view.rect().contains(desk.rectOf("count")));
    }

    void aPredicateOpensAndCloses()
    {
        Desk desk(trackerGraph());
        const BlockId predicate = idOf(*desk.node("steps").blocks()[0]);
        QVERIFY(desk.places.blockRect(predicate).isNull());
        QTest::mouseDClick(desk.view.viewport(), Qt::LeftButton, {},
                           desk.rectOf("steps").bottomLeft() + QPoint(60, 12));
        QVERIFY(desk.places.blockRect(predicate).contains(desk.rectOf("test")));
        desk.click(desk.input("test", 1));
        desk.type("2");
        QCOMPARE(operandOf(desk, "test", 1), "i64[]2");
        QVERIFY(desk.choose(desk.rectOf("steps").center(), "Close Predicate"));
        QVERIFY(desk.places.blockRect(predicate).isNull());
    }

    void dropsANodeOntoAWire()
    {
        Desk desk(smallGraph());
        desk.typeAt(openSpace, "relu");
        const QRect upstream = desk.rectOf("tanh");
        desk.carry(desk.rectOf("relu").center(), desk.places.wirePoint({desk.node("sub").id(), 0}));
        desk.drop();
        QCOMPARE(operandOf(desk, "relu", 0), "b");
        QCOMPARE(desk.node("sub").input(0), desk.node("relu").output());
        QCOMPARE(desk.rectOf("tanh"), upstream);
        QVERIFY(desk.rectOf("mul").right() < desk.rectOf("relu").left() &&
                desk.rectOf("relu").right() < desk.rectOf("sub").left());
        desk.click(desk.rectOf("relu").center());
        QTest::keyClick(&desk.view, Qt::Key_Delete, Qt::ShiftModifier);
        QCOMPARE(operandOf(desk, "sub", 0), "b");
    }

    void selectsSeveralAndMovesThem()
    {
        Desk desk(smallGraph());
        const auto ids = [&](const char* one, const char* other) {
            return std::vector{desk.node(one).id(), desk.node(other).id()};
        };
        desk.drag(desk.rectOf("mul").topLeft() + QPoint(-12, 2), desk.rectOf("sub").center());
        QCOMPARE(desk.view.selector().selectedNodes(), ids("mul", "sub"));
        desk.click(desk.rectOf("div").center(), Qt::ShiftModifier);
        desk.click(desk.rectOf("mul").center(), Qt::ControlModifier);
        QCOMPARE(desk.view.selector().selectedNodes(), ids("sub", "div"));

        QMap<NodeId, QPoint> expected = desk.corners();
        const QMap<NodeId, QPoint> before = expected;
        const QPoint step = (QPointF(0, 200) * desk.view.camera().zoom()).toPoint();
        desk.drag(desk.rectOf("sub").center(), desk.rectOf("sub").center() + step);
        for (const NodeId id : ids("sub", "div"))
            expected[id] += step;
        QCOMPARE(desk.corners(), expected);
        QCOMPARE(desk.view.selector().selectedNodes(), ids("sub", "div"));
        QCOMPARE(desk.history.project().arrangement.positions.size(), 2U);
        desk.undo();
        QCOMPARE(desk.corners(), before);
    }

    void framesGrowAndTakeNodesIn()
    {
        Desk desk(trackerGraph());
        desk.view.camera().setZoom(1);
        const BlockId body = idOf(bodyOf(desk, "steps"));
        const QPoint below(desk.rectOf("sqrt").center().x(), desk.places.blockRect(body).bottom() + 50);
        desk.carry(desk.rectOf("sqrt").center(), below);
        desk.drop();
        QVERIFY(desk.rectOf("sqrt").contains(below));
        QVERIFY(desk.places.blockRect(body).contains(desk.rectOf("sqrt")));

        desk.typeAt({200, 60}, "exp");
        desk.drag(desk.rectOf("exp").center(), below - QPoint(300, 0));
        QCOMPARE(idOf(*desk.node("exp").block()), body);
        desk.drag(desk.rectOf("exp").center(), {200, 60}, Qt::ShiftModifier);
        QCOMPARE(idOf(*desk.node("exp").block()), rootBlock);
    }

    void renamesInPlace()
    {
        Desk desk(smallGraph());
        desk.click(desk.rectOf("tanh").center());
        QTest::keyClick(&desk.view, Qt::Key_F2);
        desk.type("mul");
        QVERIFY(!desk.history.canUndo());
        desk.type("ling");
        QCOMPARE(desk.node("mulling").op(), "tanh");
        QTest::mouseDClick(desk.view.viewport(), Qt::LeftButton, {},
                           desk.places.portRect(rootBlock, Side::Outputs, 0).center());
        desk.type("result");
        QCOMPARE(namesOf(desk.graph().root()->outputs()), "result a");

        desk.typeAt(openSpace, "1.5");
        const NodeId constant = desk.newest().id();
        QTest::mouseDClick(desk.view.viewport(), Qt::LeftButton, {}, openSpace);
        desk.type("4");
        QVERIFY(sameBits(*desk.graph().node(constant)->output()->literal(), Tensor::scalar(4.0F)));
    }

    void addsReordersAndRemovesPorts()
    {
        Desk desk(trackerGraph());
        const auto body = [&]() -> const Block& { return bodyOf(desk, "steps"); };
        const auto pill = [&](int position) {
            return desk.places.portRect(idOf(body()), Side::Inputs, position).center();
        };
        desk.drag(desk.places.outputPoint(desk.value("xs")), desk.places.adderPoint(idOf(body()), Side::Inputs));
        QCOMPARE(operandOf(desk, "steps", 3), "xs");
        desk.drag(desk.output("sqrt"), desk.places.adderPoint(idOf(body()), Side::Outputs));
        QCOMPARE(body().outputs().at(4), desk.node("sqrt").output());

        const ValueId moved = body().inputs()[3]->id();
        desk.carry(pill(3), pill(1));
        desk.drop();
        QCOMPARE(body().inputs()[1]->id(), moved);
        QVERIFY(pill(1).y() < pill(2).y() && pill(2).y() < pill(3).y());
        QVERIFY(desk.choose(pill(1), "Move Down"));
        QCOMPARE(body().inputs()[2]->id(), moved);
        QVERIFY(desk.choose(pill(2), "Remove Carried Value"));
        desk.click(pill(3));
        QTest::keyClick(&desk.view, Qt::Key_Delete);
        QCOMPARE(printGraph(desk.graph()), printGraph(*trackerGraph()));
    }

    void editsTheModelsSignature()
    {
        Desk desk(smallGraph());
        const auto pill = [&](Side side, int position) {
            return desk.places.portRect(rootBlock, side, position).center();
        };
        desk.drag(desk.output("sub"), desk.places.adderPoint(rootBlock, Side::Outputs));
        desk.drag(pill(Side::Outputs, 2), pill(Side::Outputs, 0));
        QCOMPARE(namesOf(desk.graph().root()->outputs()), "c d a");
        desk.drag(pill(Side::Inputs, 0), pill(Side::Inputs, 1));
        QCOMPARE(namesOf(desk.graph().root()->inputs()), "y x w");
        desk.drag(desk.input("mul", 1), desk.places.adderPoint(rootBlock, Side::Inputs));
        QCOMPARE(desk.node("mul").input(1), desk.graph().root()->inputs().at(3));
    }

    void anEditKeepsTheCameraTheSelectionAndWhatIsOpen()
    {
        Desk desk(trackerGraph());
        std::map<Anchor, bool> expanded;
        connect(&desk.view, &GraphView::expansionChanged, [&](const auto& now) { expanded = now; });
        desk.view.expander().expandAll();
        QPoint header = desk.rectOf("mixed").center();
        while (header.y() > 0 && !desk.choose(header, "Collapse"))
            header.ry() -= 10;
        QCOMPARE(desk.rectOf("gate"), desk.rectOf("push"));
        QSignalSpy selected(&desk.view, &GraphView::nodeSelected);
        desk.click(desk.rectOf("gate").center());
        QCOMPARE(selected.takeLast()[0].toInt(), desk.node("new").id());
        QCOMPARE(desk.view.selector().selectedNodes().size(), 4U);
        desk.view.camera().setZoom(0.5);
        desk.view.selector().selectNodes({desk.node("sum").id()});
        const double zoom = desk.view.camera().zoom();
        const QMap<NodeId, QPoint> before = desk.corners();

        // The group is known by its first node.
        desk.apply(edits::removeAndHeal({desk.node("mixed").id()}));
        QCOMPARE(desk.rectOf("gate"), desk.rectOf("push"));
        for (const NodeId id : desk.corners().keys())
            QCOMPARE(desk.corners()[id], before[id]);
        desk.undo();
        desk.apply(edits::connect(desk.value("x"), {desk.node("sub").id(), 1}));
        QCOMPARE(desk.corners(), before);
        QCOMPARE(desk.view.camera().zoom(), zoom);
        QCOMPARE(desk.view.selector().selectedNode(), desk.node("sum").id());

        desk.view.setGraph(trackerGraph(), {.expanded = expanded});
        QCOMPARE(desk.rectOf("gate"), desk.rectOf("push"));
    }

    void problemsShowAtTheirNodes()
    {
        Desk desk(smallGraph());
        QVERIFY(!desk.shows(Theme::colors().warning, desk.rectOf("mul").topLeft()));
        desk.click(desk.input("mul", 1));
        desk.type("[1, 2]");
        desk.click(desk.rectOf("mul").center());
        QVERIFY(desk.shows(Theme::colors().warning, desk.rectOf("mul").topLeft()));
    }

    void theOwnerAddsToTheMenu()
    {
        Desk desk(smallGraph());
        connect(&desk.view, &GraphView::contextMenuOpening, [&](QMenu* menu) {
            menu->addAction("Paste", [&] {
                const canvas::Destination spot = desk.view.commands().insertionSpot();
                desk.apply(edits::placedAt(edits::addNode(spot.block, "sin"), spot.position));
            });
        });
        QVERIFY(desk.choose(openSpace, "Paste"));
        QVERIFY(desk.rectOf("sin").contains(openSpace));
    }

    void whateverIsDoneEveryNodeKeepsAPlace()
    {
        const std::array words{"add",       "while",  "if",      "call",   "2",    "input",
                               "parameter", "output", "while 3", "concat", "shape"};
        for (int round = 0; round < 6; ++round) {
            std::mt19937 random(round);
            const auto below = [&](auto limit) { return static_cast<int>(random() % limit); };
            Desk desk(round % 2 == 0 ? trackerGraph() : smallGraph());
            const auto somewhere = [&] {
                const NodeId node = below(desk.graph().nodeIdLimit());
                const std::array points{desk.places.inputPoint({node, below(2)}),
                                        desk.places.wirePoint({node, 0}),
                                        desk.places.outputPoint(below(desk.graph().valueIdLimit())),
                                        desk.view.nodeRect(node).center(),
                                        desk.places.portRect(node, Side::Inputs, 0).center(),
                                        desk.places.adderPoint(node, Side::Outputs)};
                const QPoint point = points.at(below(points.size()));
                return point.isNull() || !desk.view.rect().contains(point) ? QPoint(20 + below(1200), 40 + below(700))
                                                                           : point;
            };
            for (int step = 0; step < 70; ++step) {
                switch (below(9)) {
                case 0:
                case 1: desk.typeAt(somewhere(), words.at(below(words.size()))); break;
                case 2: QTest::keyClick(&desk.view, Qt::Key_Delete); break;
                case 3: desk.undo(); break;
                case 4:
                    QTest::keyClick(&desk.view, below(2) == 0 ? Qt::Key_Return : Qt::Key_Backspace,
                                    below(2) == 0 ? Qt::ShiftModifier : Qt::NoModifier);
                    break;
                default: desk.drag(somewhere(), somewhere());
                }
                if (!desk.view.hasFocus())
                    desk.type("tanh");
                QTest::keyClick(QApplication::focusWidget(), desk.view.hasFocus() ? Qt::Key_Home : Qt::Key_Escape);
                desk.view.grab({0, 0, 8, 8});
                for (const NodeId id : desk.corners().keys())
                    QVERIFY(desk.view.expander().enteredFrame() || !desk.view.nodeRect(id).isNull());
            }
        }
    }

    void aLargeGraphIsLaidOutMeanwhile()
    {
        Desk desk;
        std::mt19937 random(5);
        const std::shared_ptr<const Graph> graph = randomGraph(random, 1500);
        const Node* deep = nullptr;
        forEachNode(*graph->root(),
                    [&](const Node& node) { deep = node.op() == "tanh" && node.block()->owner() ? &node : deep; });
        QSignalSpy laidOut(&desk.view, &GraphView::laidOut);
        desk.view.setGraph(randomGraph(random, 1400));
        desk.view.setGraph(graph);
        desk.view.selector().selectNodes({deep->id()});
        QVERIFY(desk.view.stage().isLayingOut());
        desk.typeAt(openSpace, "tanh");
        QVERIFY(laidOut.wait(60'000));
        QCOMPARE(laidOut.size(), 1);
        QVERIFY(!desk.history.canUndo());
        QVERIFY(desk.view.rect().contains(desk.view.nodeRect(deep->id())));
        QVERIFY(!desk.places.outputPoint(deep->output()->id()).isNull());
    }

    void panningShowsWhatRepaintingWould()
    {
        Desk desk(programCase("kalman_filter"));
        desk.view.camera().setZoom(1.3);
        desk.view.grab();
        QTest::mousePress(desk.view.viewport(), Qt::MiddleButton, {}, {600, 300});
        desk.moveTo({437, 391});
        QTest::mouseRelease(desk.view.viewport(), Qt::MiddleButton, {}, {437, 391});
        const QImage panned = desk.view.viewport()->grab().toImage();
        desk.view.overlay().setFindings({});
        const QImage repainted = desk.view.viewport()->grab().toImage();
        int differing = 0;
        for (int y = 0; y < panned.height(); ++y) {
            for (int x = 0; x < panned.width(); ++x)
                differing += qAbs(qGray(panned.pixel(x, y)) - qGray(repainted.pixel(x, y))) > 40 ? 1 : 0;
        }
        QCOMPARE(differing, 0);
    }
};

const Registration<EditingTest> editingTest;

} // namespace backstep::test

#include "EditingTest.moc"

#include "core/debug/session/PositionMapping.h"
#include "core/project/editing/Edits.h"
#include "tests/engine/Programs.h"

namespace backstep::test {

class PositionMappingTest : public QObject {
    Q_OBJECT

    const Node& node(std::string_view name) const { return *m_graph->findNode(name); }
    std::string describe(const Position& position) const { return placeOf(*m_graph, position).toString(); }

    /// Where the position just after a node is, once the edit has been made.
    std::string mapped(const Edit& edit, std::string_view name, const Dims& trips, Pass pass) const
    {
        const std::shared_ptr<const Graph> edited = applyEdit({.graph = m_graph}, edit).project.graph;
        return placeOf(*edited, mapPosition(*edited, *m_graph, positionAfter(node(name), trips, pass))).toString();
    }

    const std::shared_ptr<const Graph> m_graph = parseGraph(R"(
        graph chain(%x = 1.0) {
            %start = exp(%x) @before
            %result = while(%start) @grow {
                cond(%y) { return less(%y, 50.0) @test }
                body(%y) {
                    %a = abs(%y) @first
                    %b = mul(%a, 2.0) @second
                    %c = relu(%b) @third
                    return %c
                }
            }
            %out = neg(%result) @after
            return %out
        })");

private slots:
    void aNodeThatIsLeftKeepsItsTripAndPass()
    {
        const Edit edit = edits::removeAndHeal({node("before").id(), node("first").id()});
        QCOMPARE(mapped(edit, "second", {2}, Pass::Forward), "forward, grow trip 2: mul second");
        QCOMPARE(mapped(edit, "second", {1}, Pass::Backward), "backward, grow trip 1: mul second");
    }

    void aRemovedNodeGivesWayToTheOneThatRanBeforeIt()
    {
        const Edit edit = edits::removeAndHeal({node("second").id()});
        QCOMPARE(mapped(edit, "second", {2}, Pass::Forward), "forward, grow trip 2: abs first");
        QCOMPARE(mapped(edit, "second", {2}, Pass::Backward), "backward, grow trip 2: relu third");
    }

    void aRemovedLoopGivesWayToTheNodeThatRanBeforeIt()
    {
        const Edit edit = edits::removeAndHeal({node("grow").id()});
        QCOMPARE(mapped(edit, "third", {2}, Pass::Forward), "forward: exp before");
        QCOMPARE(mapped(edit, "third", {2}, Pass::Backward), "backward: neg after");
    }

    void aNewLoopIsEnteredOnItsFirstTrip()
    {
        const auto edited = applyEdit({.graph = m_graph}, edits::wrapInWhile({node("third").id()})).project.graph;
        const Position former = positionAfter(node("third"), Dims{2}, Pass::Forward);
        const Place place = placeOf(*edited, mapPosition(*edited, *m_graph, former));
        QCOMPARE(place.node, edited->findNode("third"));
        QCOMPARE(place.trips(), (Dims{2, 0}));
    }

    void theStartAndTheEndStay()
    {
        const auto edited = applyEdit({.graph = m_graph}, edits::removeAndHeal({node("before").id()})).project.graph;
        for (const Position& position : {Position(), Position::end()})
            QVERIFY(mapPosition(*edited, *m_graph, position) == position);
    }

    void aTripEndsAfterItsLastNodeInEitherPass()
    {
        const auto end = [this](Pass pass) { return describe(endOfTrip(node("grow"), Dims{1}, pass)); };
        QCOMPARE(end(Pass::Forward), "forward, grow trip 1: relu third");
        QCOMPARE(end(Pass::Backward), "backward, grow trip 1: abs first");
    }

    void rewindingPassesOverHiddenNodesAndConstants()
    {
        const Position end = endOfTrip(node("grow"), Dims{1}, Pass::Forward);
        QVERIFY(rewindToVisibleNode(*m_graph, end, {}) == end);
        QCOMPARE(describe(rewindToVisibleNode(*m_graph, end, {node("second").id(), node("third").id()})),
                 "forward, grow trip 1: abs first");
    }
};

const Registration<PositionMappingTest> positionMappingTest;

} // namespace backstep::test

#include "PositionMappingTest.moc"

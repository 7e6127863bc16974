#include "ui/canvas/Render.h"
#include "core/cpu/CpuDevice.h"
#include "core/debug/session/Session.h"
#include "core/ir/Text.h"
#include "tests/canvas/Fixtures.h"
#include "tests/support/Suite.h"

#include <QImage>
#include <QTemporaryDir>
#include <QXmlStreamReader>

namespace backstep::test {

class RenderTest : public QObject {
    Q_OBJECT

    QByteArray rendered(const std::shared_ptr<const Graph>& graph, const QString& name,
                        const RenderOptions& options = {}) const
    {
        renderGraph(graph, m_folder.filePath(name), options);
        QFile file(m_folder.filePath(name));
        return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
    }

    /// The labels of the picture; none unless it is well-formed XML. A label is split where its font changes.
    QStringList textsOf(const std::shared_ptr<const Graph>& graph, const RenderOptions& options = {}) const
    {
        QXmlStreamReader reader(rendered(graph, "picture.svg", options));
        QStringList texts;
        QString baseline;
        while (!reader.atEnd()) {
            if (reader.readNext() != QXmlStreamReader::StartElement)
                continue;
            const QString y = reader.attributes().value("y").toString();
            if (reader.name() == u"text" && std::exchange(baseline, y) == y)
                texts.back() += reader.readElementText();
            else if (reader.name() == u"text")
                texts += reader.readElementText();
        }
        return reader.hasError() ? QStringList() : texts;
    }

    QStringList textsAt(const std::shared_ptr<const Graph>& graph, const Position& position) const
    {
        Session session(graph, {}, createCpuDevice());
        session.seek(position);
        return textsOf(graph, {.snapshot = std::make_shared<Snapshot>(session.snapshot())});
    }

    QTemporaryDir m_folder;

private slots:
    void writesEachFormat()
    {
        QVERIFY(textsOf(trackerGraph()).join(u' ').contains("i < size(xs, 0)"));
        QVERIFY(QImage::fromData(rendered(trackerGraph(), "picture.PNG"), "PNG").width() > 1000);
        QVERIFY(rendered(trackerGraph(), "picture.pdf").startsWith("%PDF"));
        QVERIFY(!QImage::fromData(rendered(std::make_shared<Graph>(), "empty.png")).isNull());
    }

    void refusesWhatItCannotWrite()
    {
        VERIFY_ERROR(rendered(trackerGraph(), "picture.bmp"), "picture.bmp: a picture must be a .svg, .png or .pdf");
        VERIFY_ERROR(rendered(trackerGraph(), "no/such/folder.svg"), "folder.svg");
    }

    void namesStayText()
    {
        const QStringList names{"<script>", "a&b;", "\"]]>", "%1 %2", "θ·温度"};
        const auto graph = std::make_shared<Graph>("</title>");
        Value* value = graph->root()->addInput("x\n\x01\xff");
        for (const QString& name : names) {
            Node* node = graph->root()->append("tanh", {value});
            node->setName(name.toStdString());
            value = node->output();
        }
        graph->root()->registerOutput(value);
        const QStringList texts = textsOf(graph);
        for (const QString& name : names)
            QVERIFY2(!texts.filter(name).isEmpty(), qPrintable(name + " in " + texts.join(u'|')));
        QCOMPARE(texts.filter("x���").size(), 1);
    }

    void showsInferredTypesAndTrips()
    {
        const auto graph = trackerGraph();
        const auto inference = std::make_shared<Inference>(inferTypes(*graph, {}, *createCpuDevice()));
        QVERIFY(textsOf(graph).filter("3 trips").isEmpty());
        const QStringList texts = textsOf(graph, {.inference = inference});
        QCOMPARE(texts.filter("3 trips").size(), 1);
        QVERIFY(texts.filter("f32[2]").size() >= 7);
    }

    void showsTheForwardPass()
    {
        const auto graph = trackerGraph();
        const QStringList texts = textsAt(graph, positionAfter(*graph->findNode("frame"), Dims{2}, Pass::Forward));
        // The last frame is (3, 4).
        for (const char* wanted : {"forward · trip 2", "true", "‖v‖ 5"})
            QVERIFY2(!texts.filter(wanted).isEmpty(), qPrintable(texts.join(u'|')));
    }

    void showsWhereAGradientIsSpoiled()
    {
        const auto graph = trackerGraph();
        // The middle frame is blank, so the state stands still, and sqrt has no finite slope at 0.
        const QStringList texts = textsAt(graph, positionAfter(*graph->findNode("sqrt"), Dims{1}, Pass::Backward));
        for (const char* wanted : {"backward · trip 1 · 3 trips", "true", "∇ 1 → Inf", "∇ Inf"})
            QVERIFY2(!texts.filter(wanted).isEmpty(), qPrintable(texts.join(u'|')));
    }

    void showsAFailureAtItsNode()
    {
        const std::shared_ptr<const Graph> graph =
            parseGraph("graph g(%a = [1.0, 2.0], %b = [1.0, 2.0, 3.0]) { return add(%a, %b) }");
        Session session(graph, {}, createCpuDevice());
        const Stop stop = session.move(Motion::Continue);
        QCOMPARE(stop.reason, StopReason::Failed);
        const QString shown = textsOf(graph, {.snapshot = std::make_shared<Snapshot>(session.snapshot())}).join(u' ');
        QVERIFY2(shown.simplified().contains(QString::fromStdString(stop.message)), qPrintable(shown));
        QVERIFY2(shown.contains("b: f32[3]"), qPrintable(shown));
    }
};

const Registration<RenderTest> renderTest;

} // namespace backstep::test

#include "RenderTest.moc"

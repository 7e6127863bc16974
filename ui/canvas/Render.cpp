#include "ui/canvas/Render.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "ui/canvas/diagram/Arrange.h"
#include "ui/canvas/diagram/Viewpoints.h"
#include "ui/canvas/scene/DiagramScene.h"

#include <QBuffer>
#include <QFileInfo>
#include <QPainter>
#include <QPdfWriter>
#include <QSvgGenerator>

#include <algorithm>
#include <cmath>

namespace backstep {
namespace {

constexpr double PngScale = 2;
constexpr double LongestPngSide = 32'000;
constexpr double MostPngPixels = 64e6;
/// In points. PDF readers refuse larger pages.
constexpr double LongestPdfSide = 14'400;

void paintScene(const canvas::DiagramScene& scene, QPaintDevice& device, const QRectF& source, const QSizeF& size,
                double detail = 1)
{
    QPainter painter(&device);
    painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
    painter.scale(size.width() / source.width(), size.height() / source.height());
    painter.translate(-source.topLeft());
    scene.paint(painter, source, detail);
}

void writeSvg(const canvas::DiagramScene& scene, const QRectF& source, QIODevice& out)
{
    QSvgGenerator generator;
    generator.setOutputDevice(&out);
    generator.setResolution(96);
    generator.setSize(source.size().toSize());
    generator.setViewBox(QRectF({}, source.size()));
    paintScene(scene, generator, source, source.size());
}

void writePng(const canvas::DiagramScene& scene, const QRectF& source, QIODevice& out)
{
    const double scale = std::min({PngScale, LongestPngSide / std::max(source.width(), source.height()),
                                   std::sqrt(MostPngPixels / (source.width() * source.height()))});
    QImage image((source.size() * scale).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
    paintScene(scene, image, source, image.size(), scale);
    image.save(&out, "PNG");
}

void writePdf(const canvas::DiagramScene& scene, const QRectF& source, QIODevice& out)
{
    const double scale = std::min(1.0, LongestPdfSide / std::max(source.width(), source.height()));
    QPdfWriter writer(&out);
    writer.setCreator("Backstep");
    // One unit of the scene stays one unit of the painter, so no detail is dropped on a page that had to shrink.
    writer.setResolution(static_cast<int>(std::ceil(72 / scale)));
    writer.setPageSize(
        QPageSize(source.size() * 72 / writer.resolution(), QPageSize::Point, {}, QPageSize::ExactMatch));
    writer.setPageMargins({});
    paintScene(scene, writer, source, QSizeF(writer.width(), writer.height()));
}

} // namespace

void renderGraph(const std::shared_ptr<const Graph>& graph, const QString& path, const RenderOptions& options)
{
    static const std::map<QString, void (*)(const canvas::DiagramScene&, const QRectF&, QIODevice&)> writers{
        {"svg", writeSvg}, {"png", writePng}, {"pdf", writePdf}};
    const auto writer = writers.find(QFileInfo(path).suffix().toLower());
    if (writer == writers.end())
        fail("{}: a picture must be a .svg, .png or .pdf file", path.toStdString());

    const auto subject = std::make_shared<canvas::Subject>(graph, options.showShapeArithmetic);
    subject->inference = options.inference;
    const canvas::Viewpoint viewpoint =
        options.expandAll ? canvas::expandedViewpoint(*subject) : canvas::firstViewpoint(*subject);
    const canvas::DiagramScene scene(subject, canvas::layOutDiagram(*subject, viewpoint),
                                     {.snapshot = options.snapshot});

    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    writer->second(scene, (scene.pictureRect() | scene.calloutRect()).toAlignedRect(), buffer);
    writeFileAtomically(path.toStdString(), {buffer.data().constData(), static_cast<std::size_t>(buffer.size())});
}

} // namespace backstep

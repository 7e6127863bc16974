#include "ui/plots/PlotFile.h"

#include "core/base/Error.h"
#include "core/base/Files.h"
#include "core/formats/arrays/Csv.h"

#include <fmt/format.h>
#include <qcustomplot.h>

#include <QPdfWriter>
#include <QSvgGenerator>

namespace backstep::ui {
namespace {

std::string samplesAsCsv(const std::vector<const NormPlot*>& plots)
{
    const bool isForward = plots.front()->plotData().pass == Pass::Forward;
    std::string csv = fmt::format("loop,trips,value,{}\n", isForward ? "norm" : "gradient_norm");
    for (const NormPlot* plot : plots) {
        const std::string loop = csvText(plot->plotData().loopLabel.toStdString(), true);
        for (const PlotData::Line& line : plot->plotData().lines) {
            for (const Series::Sample& sample : line.samples)
                csv += fmt::format("{},{},{},{}\n", loop, fmt::join(sample.trips.vec(), " "),
                                   csvText(line.name.toStdString(), true), sample.norm);
        }
    }
    return csv;
}

QByteArray drawPlots(const std::vector<const NormPlot*>& plots, const std::string& extension)
{
    const QSize each(960, plots.size() == 1 ? 480 : 320);
    const QSize whole(each.width(), each.height() * countOf(plots));
    const auto drawOn = [&](QPaintDevice& device) {
        QCPPainter painter(&device);
        painter.setMode(QCPPainter::pmVectorized, extension != ".png");
        painter.setMode(QCPPainter::pmNoCaching);
        for (const NormPlot* plot : plots) {
            plot->titledCopy(each)->customPlot().toPainter(&painter, each.width(), each.height());
            painter.translate(0, each.height());
        }
    };

    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (extension == ".pdf") {
        QPdfWriter writer(&buffer);
        writer.setResolution(72);
        writer.setPageSize(QPageSize(whole, QPageSize::Point, {}, QPageSize::ExactMatch));
        writer.setPageMargins({});
        drawOn(writer);
    } else if (extension == ".svg") {
        QSvgGenerator generator;
        generator.setOutputDevice(&buffer);
        generator.setViewBox(QRect({}, whole));
        drawOn(generator);
    } else {
        QImage image(whole * 2, QImage::Format_RGB32);
        image.setDevicePixelRatio(2);
        drawOn(image);
        image.save(&buffer, "PNG");
    }
    return buffer.data();
}

} // namespace

void savePlots(const std::vector<const NormPlot*>& plots, const QString& path)
{
    const std::filesystem::path file = path.toStdString();
    const std::string extension = lowerCaseExtension(file);
    if (extension == ".csv")
        writeFileAtomically(file, samplesAsCsv(plots));
    else if (extension == ".png" || extension == ".pdf" || extension == ".svg")
        writeFileAtomically(file, drawPlots(plots, extension).toStdString());
    else
        fail("{}: a plot is written as .png, .pdf, .svg or .csv", file.string());
}

} // namespace backstep::ui

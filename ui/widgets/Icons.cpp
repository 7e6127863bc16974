#include "ui/widgets/Icons.h"

#include <QIconEngine>
#include <QPainter>
#include <QPixmapCache>
#include <QSvgRenderer>

namespace backstep::ui {
namespace {

class ThemedIconEngine : public QIconEngine {
public:
    ThemedIconEngine(QString name, QColor Colors::* role, bool mirrored)
        : m_name(std::move(name)), m_role(role), m_mirrored(mirrored)
    {
    }

    QIconEngine* clone() const override { return new ThemedIconEngine(m_name, m_role, m_mirrored); }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State state) override
    {
        painter->drawPixmap(rect, pixmap(rect.size() * painter->device()->devicePixelRatioF(), mode, state));
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State /*state*/) override
    {
        const QColor color = Theme::colors().*(mode == QIcon::Disabled ? &Colors::faintText : m_role);
        const QString key =
            QStringList{m_name, color.name(), QString::number(size.width()), m_mirrored ? "<" : ">"}.join(' ');
        QPixmap result;
        if (!QPixmapCache::find(key, &result)) {
            result = draw(size, color);
            QPixmapCache::insert(key, result);
        }
        return result;
    }

private:
    QPixmap draw(const QSize& size, const QColor& color) const
    {
        QImage image(size, QImage::Format_ARGB32_Premultiplied);
        image.fill(Qt::transparent);
        QPainter painter(&image);
        QSvgRenderer(":/icons/" + m_name + ".svg").render(&painter);
        painter.setCompositionMode(QPainter::CompositionMode_SourceIn);
        painter.fillRect(image.rect(), color);
        painter.end();
        return QPixmap::fromImage(image.mirrored(m_mirrored, false));
    }

    QString m_name;
    QColor Colors::* m_role;
    bool m_mirrored;
};

} // namespace

QIcon themedIcon(const QString& name, QColor Colors::* role)
{
    return QIcon(new ThemedIconEngine(name, role, false));
}

QIcon mirroredIcon(const QString& name)
{
    return QIcon(new ThemedIconEngine(name, &Colors::text, true));
}

} // namespace backstep::ui

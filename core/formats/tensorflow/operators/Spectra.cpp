#include "core/formats/tensorflow/Source.h"

#include <numeric>

namespace backstep::tensorflow {
namespace {

/// The name says it all: IRFFT2D is inverse, has a real side, and transforms the last 2 axes.
Value* transformLastAxes(const Source& tf)
{
    const std::string_view name = tf.op();
    const bool isInverse = name.starts_with('I');
    const bool hasRealSide = name.find("RFFT") != std::string_view::npos;
    Dims axes(name.ends_with("3D") ? 3 : name.ends_with("2D") ? 2 : 1);
    std::iota(axes.begin(), axes.end(), -std::ssize(axes));
    const std::string form = !hasRealSide ? "complex" : isInverse ? "to_real" : "from_real";
    return tf("fft", {tf.input(0), hasRealSide ? tf.input(1) : tf.none(), tf.indices(axes)},
              {{"form", form}, {"inverse", whole(isInverse ? 1 : 0)}});
}

} // namespace

void addSpectra(Table& table)
{
    table.add({"FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D", "RFFT", "RFFT2D", "RFFT3D", "IRFFT", "IRFFT2D",
               "IRFFT3D"},
              transformLastAxes);
    table.add({"ConjugateTranspose"}, [](const Source& tf) {
        return tf.conjugate(tf.transpose(tf.input(0), tf.knownIntegers(1, "an order")));
    });
}

} // namespace backstep::tensorflow

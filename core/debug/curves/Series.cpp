#include "core/debug/curves/Series.h"

#include <cmath>

namespace backstep {
namespace {

void absorb(Series::Bucket& bucket, Series::Bucket&& later)
{
    bucket.firstOrdinal = std::min(bucket.firstOrdinal, later.firstOrdinal);
    bucket.lastOrdinal = std::max(bucket.lastOrdinal, later.lastOrdinal);
    if (later.lowest && (!bucket.lowest || later.lowest->norm < bucket.lowest->norm))
        bucket.lowest = std::move(later.lowest);
    if (later.highest && (!bucket.highest || later.highest->norm > bucket.highest->norm))
        bucket.highest = std::move(later.highest);
    if (!bucket.nonFinite)
        bucket.nonFinite = std::move(later.nonFinite);
}

void append(std::vector<Series::Bucket>& buckets, Series::Bucket&& bucket, std::int64_t width)
{
    if (width > 1 && !buckets.empty() && buckets.back().firstOrdinal / width == bucket.firstOrdinal / width)
        absorb(buckets.back(), std::move(bucket));
    else
        buckets.push_back(std::move(bucket));
}

} // namespace

void Series::add(Sample sample)
{
    Bucket bucket{sample.ordinal, sample.ordinal};
    if (std::isfinite(sample.norm)) {
        bucket.lowest = sample;
        bucket.highest = std::move(sample);
    } else {
        bucket.nonFinite = std::move(sample);
    }
    append(m_buckets, std::move(bucket), m_width);
    while (m_buckets.size() > m_capacity)
        thin();
}

void Series::thin()
{
    m_width *= 2;
    std::vector<Bucket> wider;
    wider.reserve(m_capacity + 1);
    for (Bucket& bucket : m_buckets)
        append(wider, std::move(bucket), m_width);
    m_buckets = std::move(wider);
}

} // namespace backstep

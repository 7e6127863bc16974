
.
xPlaceholder*
dtype0*
shape:
.
yPlaceholder*
dtype0*
shape:
7

SegmentSum
SegmentSumxy*
Tindices0*
T0
)
IdentityIdentity
SegmentSum*
T0"ª
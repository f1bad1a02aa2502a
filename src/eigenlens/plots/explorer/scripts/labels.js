"use strict";

// Place up to `maxCount` labels, in pixels, so that none overlap. A label that does not fit is omitted.
// Each request is { x, y, width, height }, with an optional `preferredAngle` in radians, `isRequired` if it may cover points,
// and `radius` if its point is larger than the others.
// A label is either nearer to its own point than to any other, or has `hasLeader` set and needs a leader line.
function placeLabels(requests, points, lines, [width, height], radius, maxCount) {
  const CELL_SIZE = 24;
  const MAX_ATTEMPTS = 800;
  const ANGLES = [0, 4, 6, 2, 7, 1, 5, 3].map((eighths) => (eighths * Math.PI) / 4);
  const GAPS = [2, 16, 32, 52, 76];

  function createSpatialIndex(positions) {
    const cells = new Map();
    function addPoint(position) {
      const cell = Math.floor(position.x / CELL_SIZE) * 1000 + Math.floor(position.y / CELL_SIZE);
      if (!cells.has(cell)) cells.set(cell, []);
      cells.get(cell).push(position);
    }
    positions.forEach(addPoint);
    function hasPointNear(box, clearance, predicate = () => true) {
      for (let i = Math.floor((box.left - clearance) / CELL_SIZE); i * CELL_SIZE <= box.right + clearance; i++) {
        for (let j = Math.floor((box.top - clearance) / CELL_SIZE); j * CELL_SIZE <= box.bottom + clearance; j++) {
          if (cells.get(i * 1000 + j)?.some((position) => getDistance(box, position) < clearance && predicate(position))) {
            return true;
          }
        }
      }
      return false;
    }
    return { addPoint, hasPointNear };
  }

  const getDistance = (box, { x, y }) =>
    Math.hypot(Math.max(box.left - x, 0, x - box.right), Math.max(box.top - y, 0, y - box.bottom));
  const isOverlapping = (a, b) => a.left < b.right + 2 && b.left < a.right + 2 && a.top < b.bottom + 1 && b.top < a.bottom + 1;
  const isInside = (box) => box.left >= 0 && box.top >= 0 && box.right <= width && box.bottom <= height;

  function sampleSegment([from, to]) {
    const steps = Math.min(400, Math.ceil(Math.hypot(to.x - from.x, to.y - from.y) / 4)) || 1;
    return Array.from(
      { length: steps + 1 },
      (_, index) => ({ x: from.x + ((to.x - from.x) * index) / steps, y: from.y + ((to.y - from.y) * index) / steps }),
    );
  }

  function* generateCandidates(request) {
    const angles = request.preferredAngle === undefined
      ? ANGLES
      : [...ANGLES].sort((a, b) => Math.cos(b - request.preferredAngle) - Math.cos(a - request.preferredAngle));
    for (const gap of GAPS) {
      const clearance = (request.radius ?? radius) + gap;
      for (const angle of angles) {
        const end = { x: request.x + clearance * Math.cos(angle), y: request.y + clearance * Math.sin(angle) };
        const [horizontalSide, verticalSide] = [Math.round(Math.cos(angle)), Math.round(Math.sin(angle))];
        const [left, top] = [
          end.x + ((horizontalSide - 1) * request.width) / 2,
          end.y + ((verticalSide - 1) * request.height) / 2,
        ];
        const box = { left, top, right: left + request.width, bottom: top + request.height };
        if (isInside(box)) yield { request, box, end, horizontalSide, verticalSide, clearance, hasLeader: gap > GAPS[0] };
      }
    }
  }

  const [pointIndex, lineIndex, placed] = [createSpatialIndex(points), createSpatialIndex(lines.flatMap(sampleSegment)), []];
  const tipIndex = createSpatialIndex(lines.map(([, tip]) => tip));
  const isFree = ({ box }) => !placed.some((other) => isOverlapping(box, other.box));
  const isClearOfLines = ({ request, box, end, hasLeader }) =>
    !lineIndex.hasPointNear(box, 1) &&
    !(hasLeader && sampleSegment([request, end]).some((position) => placed.some((other) => !getDistance(other.box, position))));
  const isClearOf = (spatialIndex, { request, box, clearance, hasLeader }) =>
    !spatialIndex.hasPointNear(
      box,
      hasLeader ? radius : clearance + 3,
      (position) => hasLeader || position.x !== request.x || position.y !== request.y,
    );
  const isClearOfPoints = (candidate) => isClearOf(pointIndex, candidate) && isClearOf(tipIndex, candidate);

  function chooseCandidate(request) {
    const candidates = [...generateCandidates(request)].filter(
      (candidate) => (request.isRequired || isClearOfPoints(candidate)) && isFree(candidate),
    );
    const isArrow = request.preferredAngle !== undefined;
    const findCandidate = (predicate, coversPoints) =>
      candidates.find(predicate) && { ...candidates.find(predicate), coversPoints };
    // An arrow points at its label, so a leader line is needed only near other arrow tips.
    const isBesideArrow = (candidate) =>
      isArrow && !candidate.hasLeader && isClearOf(tipIndex, candidate) && isClearOfLines(candidate);
    const isRequiredWithLeader = (candidate) => request.isRequired && candidate.hasLeader;
    return (
      findCandidate((candidate) => isBesideArrow(candidate) && isClearOfPoints(candidate), false) ??
      findCandidate(isBesideArrow, true) ??
      findCandidate((candidate) => isClearOfPoints(candidate) && isClearOfLines(candidate), false) ??
      findCandidate((candidate) => isRequiredWithLeader(candidate) && isClearOfLines(candidate), true) ??
      findCandidate(isRequiredWithLeader, true)
    );
  }

  for (const request of requests.slice(0, MAX_ATTEMPTS)) {
    if (placed.length === maxCount) break;
    const placement = chooseCandidate(request);
    if (!placement) continue;
    placed.push(placement);
    if (placement.hasLeader) sampleSegment([request, placement.end]).forEach(lineIndex.addPoint);
  }
  return placed;
}

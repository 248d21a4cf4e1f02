// From a head's raw values to candidates, by the formulas of graph/head.h. `slot` points to the values of one box.

#define FORMULA global const struct Formula* head

// A GPU may divide by more than 2^126 wrongly.
INLINE float logistic(float x) { return 1.0f / (1.0f + exp(fmin(-x, 80.0f))); }
INLINE float squash(FORMULA, float x) { return head->new_coords ? x : logistic(x); }

// The first of the largest.
INLINE int largest_of(global const Value* values, int count) {
  int best = 0;
  float largest = LOAD(values);
  for (int i = 1; i < count; ++i) {
    const float value = LOAD(values + i);
    best = value > largest ? i : best;
    largest = fmax(largest, value);
  }
  return best;
}

INLINE float decode_angle(FORMULA, global const Value* slot) {
  const float value = LOAD(slot + head->first_class + head->classes);
  return head->squashed_angle ? (logistic(value) - 0.25f) * M_PI_F : value;
}

// The mean of a softmax over the bins.
INLINE float decode_distance(global const Value* values, int bins) {
  if (bins == 1) return LOAD(values);
  const float largest = LOAD(values + largest_of(values, bins));
  float sum = 0.0f;
  float weighted = 0.0f;
  for (int bin = 0; bin < bins; ++bin) {
    const float share = exp(LOAD(values + bin) - largest);
    sum += share;
    weighted += share * bin;
  }
  return weighted / sum;
}

// In cells, from the corner of the box's cell.
INLINE float4 anchor_free_box(FORMULA, global const Value* slot) {
  if (head->kind == HEAD_YOLOX) {
    return (float4)(LOAD(slot), LOAD(slot + 1), exp(LOAD(slot + 2)), exp(LOAD(slot + 3)));
  }
  float4 edges = 0.0f;
  for (int i = 0; i < 4; ++i) edges = (float4)(edges.s123, decode_distance(slot + i * head->bins, head->bins));
  float2 centre = (edges.hi - edges.lo) / 2.0f;
  if (head->task == TASK_OBB) {
    const float half_turns = decode_angle(head, slot) * M_1_PI_F;
    centre = centre * cospi(half_turns) + (float2)(-centre.y, centre.x) * sinpi(half_turns);
  }
  return (float4)(centre + 0.5f, edges.lo + edges.hi);
}

INLINE float anchor_factor(FORMULA, float value) {
  if (!head->new_coords && head->kind != HEAD_YOLOV5) return exp(value);
  const float root = 2.0f * squash(head, value);
  return root * root;
}

// `anchor` is in fractions of the input.
INLINE float4 anchored_box(FORMULA, global const Value* slot, float2 cell, float2 grid, float2 anchor) {
  const int step = head->kind == HEAD_GAUSSIAN ? 2 : 1;
  const float2 within = (float2)(squash(head, LOAD(slot)), squash(head, LOAD(slot + step)));
  const float2 point = (cell + within * head->scale_xy - (head->scale_xy - 1.0f) / 2.0f) / grid;
  const float2 size =
      anchor * (float2)(anchor_factor(head, LOAD(slot + 2 * step)), anchor_factor(head, LOAD(slot + 3 * step)));
  return (float4)(head->towards_centre == 0.0f ? point : point + head->towards_centre * size, size);
}

// Writes the scores of `head->scores` classes from `first` on. `only` is the one class that counts, or -1.
INLINE void decode_scores(FORMULA, global const Value* classes, int first, int only, float factor, float threshold,
                          global float* scores) {
  float largest = 0.0f;
  if (head->softmax) {
    largest = LOAD(classes + largest_of(classes, head->classes));
    float sum = 0.0f;
    for (int j = 0; j < head->classes; ++j) sum += exp(LOAD(classes + j) - largest);
    factor /= sum;
  }
  for (int j = first; j < first + head->scores; ++j) {
    const float value = LOAD(classes + j);
    const float score = factor * (head->softmax               ? exp(value - largest)
                                  : head->kind == HEAD_REGION ? value
                                                              : squash(head, value));
    scores[j - first] = score > threshold && (only < 0 || j == only) ? score : 0.0f;
  }
}

// `cell_size` is in fractions of the input.
INLINE void decode_extras(FORMULA, global const Value* slot, float2 cell, float2 cell_size, global float* extras) {
  for (int i = 0; i < head->extras; ++i) {
    float value =
        head->task == TASK_OBB ? decode_angle(head, slot) : LOAD(slot + head->first_class + head->classes + i);
    if (head->task == TASK_POSE) {
      const int field = i % head->keypoint_values;
      const float2 point = (cell + (head->keypoint_scale * value + head->keypoint_shift)) * cell_size;
      value = field == 0 ? point.x : field == 1 ? point.y : logistic(value);
    }
    extras[i] = value;
  }
}

// Appends a head's candidates to the output, a list with room for every box. The constants are a Formula and its
// anchors, and `number` is the threshold. A work-item for each slot of each cell.
kernel void decode(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  FORMULA = (global const struct Formula*)constants;
  const int pixel = item_of(a) / head->slots;
  const int slot_index = item_of(a) % head->slots;
  global const Value* slot = in + AT(a.in, pixel, slot_index * (head->first_class + head->classes + head->extras));
  global const Value* classes = slot + head->first_class;
  const bool has_objectness = head->kind != HEAD_DISTANCES;
  float objectness = squash(head, LOAD(classes + (has_objectness ? -1 : largest_of(classes, head->classes))));
  if (head->drop_unsure && objectness < 0.5f) objectness = 0.0f;
  if (!(objectness > a.number || (head->kind == HEAD_REGION && !head->softmax))) return;

  const float2 cell = (float2)(pixel % a.in.w, pixel / a.in.w % a.in.h);
  const float2 grid = (float2)(a.in.w, a.in.h);
  const float2 anchor = vload2(slot_index, (global const float*)(head + 1));
  const bool anchor_free = head->kind == HEAD_YOLOX || head->kind == HEAD_DISTANCES;
  const float4 box = anchor_free ? (anchor_free_box(head, slot) + (float4)(cell, 0.0f, 0.0f)) * anchor.xyxy
                                 : anchored_box(head, slot, cell, grid, anchor);

  const int words = sizeof(struct Record) / sizeof(float) + head->scores + head->extras;
  global struct Record* record = (global struct Record*)((global float*)out + atomic_inc(status + kCandidates) * words);
  const int boxes = a.in.h * a.in.w * head->slots;
  const int only = head->best_class_only ? largest_of(classes, head->classes) : -1;
  const int first = head->scores < head->classes ? only : 0;
  record->image = item_of(a) / boxes;
  record->index = head->first_index + item_of(a) % boxes;
  vstore4(box, 0, record->box);
  record->objectness = objectness;
  record->first_class = first;
  float doubt = 0.0f;
  for (int i = 0; i < 4; ++i) {
    const float uncertainty = head->kind == HEAD_GAUSSIAN ? logistic(LOAD(slot + 2 * i + 1)) : 0.0f;
    record->uncertainty[i] = uncertainty;
    doubt += uncertainty;
  }
  global float* scores = (global float*)(record + 1);
  decode_scores(head, classes, first, only, has_objectness ? objectness * (1.0f - doubt / 4.0f) : 1.0f, a.number,
                scores);
  decode_extras(head, slot, cell, anchor_free ? anchor : 1.0f / grid, scores + head->scores);
}

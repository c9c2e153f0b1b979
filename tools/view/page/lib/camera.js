// Which part of the plane a canvas shows.

export class Camera {
  /**
   * Shows all of a box, on one scale in both directions.
   * @param {Box} box @param {number} width @param {number} height
   */
  constructor([left, bottom, right, top], width, height, margin = 0) {
    const fits = Math.min(
      (width - 2 * margin) / (right - left),
      (height - 2 * margin) / (top - bottom),
    );
    /** Pixels for each unit. A single spot has no size of its own. */
    this.scale = Number.isFinite(fits) && fits > 0 ? fits : 100;
    this.middle = [(left + right) / 2, (bottom + top) / 2];
    this.width = width;
    this.height = height;
  }

  /** @param {Spot} spot @returns {Spot} */
  toPixel([x, y]) {
    const { scale, middle, width, height } = this;
    return [width / 2 + scale * (x - middle[0]), height / 2 - scale * (y - middle[1])];
  }

  /** @param {Spot} pixel @returns {Spot} */
  toSpot([x, y]) {
    const { scale, middle, width, height } = this;
    return [middle[0] + (x - width / 2) / scale, middle[1] - (y - height / 2) / scale];
  }

  /**
   * What is in sight after zooming in by a factor, while the spot at one pixel moves to another.
   * @param {Spot} from @param {Spot} to @returns {Box}
   */
  box(factor = 1, from = [this.width / 2, this.height / 2], to = from) {
    const [[x, y], scale] = [this.toSpot(from), this.scale * factor];
    const [left, top] = [x - to[0] / scale, y + to[1] / scale];
    return [left, top - this.height / scale, left + this.width / scale, top];
  }
}

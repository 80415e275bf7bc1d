export function showStatistics() {}

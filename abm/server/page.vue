<template>
  <div class="abm tex2jax_ignore mathjax_ignore" :data-source="state.source">
    <header class="top">
      <div class="heading">
        <h1>{{ state.title }}</h1>
        <p>{{ state.question }}</p>
      </div>
      <button @click="$refs.upload.click()">Upload…</button>
      <input ref="upload" type="file" accept=".toml,.txt" hidden @change="upload" />
      <span class="faint">Download</span>
      <button @click="ask('download', { what: 'toml' })">Scenario</button>
      <button @click="ask('download', { what: 'csv' })">Results CSV</button>
      <button @click="ask('download', { what: 'json' })">JSON</button>
    </header>

    <div class="pick">
      <select aria-label="scenario" :value="state.source" @change="ask('bundled', { name: $event.target.value })">
        <option v-if="!state.bundled.includes(state.source)" disabled>{{ state.source }}</option>
        <option v-for="name in state.bundled" :key="name">{{ name }}</option>
      </select>
      <label>seed
        <input data-key="seed" :value="shown({ key: 'seed', value: state.seed })"
               @input="draft('seed', $event)" @change="change('set', 'seed', $event.target.value)" />
      </label>
    </div>

    <div class="transport">
      <button class="play" @click="playing ? pause() : play()">{{ playing ? "Pause" : "Play" }}</button>
      <select aria-label="pace" v-model="pace">
        <option v-for="(_, name) in paces()" :key="name">{{ name }}</option>
      </select>
      <button @click="pause(); ask('step')">Step</button>
      <button @click="pause(); ask('disagree')">Next disagreement</button>
      <button v-if="state.working" @click="ask('stop')">Stop</button>
      <button v-else @click="ask('jump')">Jump {{ state.jump }}</button>
      <button @click="pause(); ask('reset')">Reset</button>
      <output ref="status"></output>
    </div>

    <nav>
      <button v-for="name in state.views" :key="name" :class="{ open: name === state.view }"
              @click="ask('view', { name })">{{ name }}</button>
    </nav>

    <div v-for="(sections, verb) in state.regions" :key="verb" :class="'controls ' + verb">
      <details v-for="section in sections" :key="state.source + section.title" :open="unfolded(section)">
        <summary>{{ section.title }}</summary>
        <div class="fields">
          <div v-for="c in section.controls" :key="c.key + c.kind" :class="'control is-' + c.kind" :title="c.help">
            <label v-if="c.kind === 'toggle'">
              <input type="checkbox" :data-key="c.key" :checked="shown(c)" :disabled="c.fixed"
                     @change="change(verb, c.key, $event.target.checked)" /> {{ c.label }}
            </label>
            <button v-else-if="c.kind === 'button'" @click="change(verb, c.key, true)">{{ c.label }}</button>
            <span v-else class="name">{{ c.label }}</span>
            <select v-if="c.form" class="form" :data-form="c.key" :aria-label="'form of ' + c.label" :value="c.form"
                    @change="ask('reshape', { key: c.key, value: $event.target.value })">
              <option v-for="form in state.forms" :key="form">{{ form }}</option>
            </select>
            <select v-if="c.kind === 'choice'" :data-key="c.key" :aria-label="c.label" :value="shown(c)"
                    @change="change(verb, c.key, $event.target.value)">
              <option v-for="option in c.options" :key="option">{{ option }}</option>
            </select>
            <input v-if="c.low !== null" type="range" :data-slider="c.key" :aria-label="c.label"
                   :class="{ unset: shown(c) === '' }" :min="c.low" :max="c.high" :step="c.step" :value="shown(c)"
                   @input="change(verb, c.key, $event.target.value)" />
            <input v-if="['number', 'whole', 'list'].includes(c.kind)" class="box" placeholder="–"
                   :data-key="c.key" :aria-label="c.label" :value="shown(c)"
                   @input="draft(c.key, $event)" @change="change(verb, c.key, $event.target.value)" />
            <template v-if="c.kind === 'text'">
              <textarea :data-key="c.key" :aria-label="c.label" rows="14" spellcheck="false"
                        :value="shown(c)" @input="draft(c.key, $event)"></textarea>
              <button @click="change(verb, c.key, shown(c))">Apply</button>
            </template>
          </div>
        </div>
      </details>
    </div>

    <main ref="view"></main>
    <div v-if="state.message" class="message" role="alert">
      <span>{{ state.message }}</span><button @click="ask('dismiss')">Dismiss</button>
    </div>
  </div>
</template>

<script>
// The template never reads `frame`, so a redraw does not touch the controls.
module.exports = {
  data: () => ({ playing: false, pace: "1 a second", drafts: {} }),
  computed: {
    state() { return JSON.parse(this.form); },
  },
  watch: {
    frame() { this.$nextTick(this.receive); },
    pace() { this.next(); },
  },
  created() { Object.assign(this, { queue: [], sent: null, busy: false, stepped: 0, timer: 0, opened: new Set() }); },
  mounted() { this.receive(); },
  destroyed() { this.playing = this.busy = false; clearTimeout(this.timer); },
  methods: {
    // Milliseconds between redraws, and decisions in each.
    paces: () => ({ "1 a second": [1000, 1], "4 a second": [250, 1], "flat out": [0, 1], "100 at a time": [0, 100] }),
    shown(control) {
      const value = control.key in this.drafts ? this.drafts[control.key] : control.value;
      return Array.isArray(value) ? value.join(", ") : value === null ? "" : value;
    },
    // A section must not fold up because one of its sliders passes the default.
    unfolded(section) {
      const name = this.state.source + section.title;
      if (section.open) this.opened.add(name);
      return this.opened.has(name);
    },
    draft(key, event) { this.$set(this.drafts, key, event.target.value); },
    change(verb, key, value) {
      this.$set(this.drafts, key, value);
      // Of the places that a slider passed while the server worked, only the last matters.
      const last = this.queue[this.queue.length - 1];
      if (last && last.do === verb && last.with.key === key) this.queue.pop();
      this.ask(verb, { key, value });
    },
    upload(event) {
      const file = event.target.files[0], reader = new FileReader();
      reader.onload = () => this.ask("upload", { name: file.name, content: reader.result.split("base64,")[1] || "" });
      // One byte over the limit is enough to be told that the file is too large.
      reader.readAsDataURL(file.slice(0, this.state.largest + 1));
      event.target.value = "";
    },
    play() { this.playing = true; this.stepped = 0; this.next(); },
    pause() { this.playing = false; },
    ask(verb, details) { this.queue.push({ do: verb, with: details || {} }); this.next(); },
    next() {
      if (this.sent) return;
      clearTimeout(this.timer);
      const [gap, count] = this.paces()[this.pace], due = this.stepped + gap - performance.now();
      if (this.queue.length) {
        this.send(this.queue.shift());
      } else if (this.playing && due <= 0 && !document.hidden && !this.state.working) {
        this.stepped = performance.now();
        this.send({ do: "step", with: { count }, playing: true });
      } else if (this.busy) {
        this.send({ do: "wait" });
      } else if (this.playing) {
        this.timer = setTimeout(this.next, document.hidden ? 500 : due);
      }
    },
    send(action) {
      this.sent = { ...action, ticket: Math.random() };
      this.$el.dataset.waiting = "yes";
      this.act(this.sent);
      // An answer is lost if the connection drops while the server works on it.
      this.timer = setTimeout(() => { this.sent = null; this.next(); }, 30000);
    },
    receive() {
      const frame = JSON.parse(this.frame), sent = this.sent;
      if (frame.view !== this.drawn) this.$refs.view.innerHTML = this.drawn = frame.view;
      this.$refs.status.textContent = frame.status;
      this.busy = frame.busy;
      if (sent && frame.ticket !== sent.ticket) return;
      if (sent) this.settle(sent, frame);
      this.sent = null;
      if (!this.queue.length && !this.busy) this.$el.dataset.waiting = "no";
      clearTimeout(this.timer);
      // Let the browser paint this frame before it asks for another.
      this.timer = setTimeout(this.next, 100);
      requestAnimationFrame(this.next);
    },
    settle(sent, frame) {
      const { key, value } = sent.with || {};
      // Refused text stays to be corrected; any other control returns to the scenario's value.
      if (this.drafts[key] === value && !(key === "text" && frame.failed)) this.$delete(this.drafts, key);
      if (["bundled", "upload"].includes(sent.do)) this.drafts = {};
      if (frame.failed) this.$forceUpdate();
      if (frame.failed && sent.playing) this.pause();
      if (frame.file) {
        const link = document.createElement("a");
        link.download = frame.file[0];
        link.href = URL.createObjectURL(new Blob([frame.file[1]]));
        link.click();
        setTimeout(() => URL.revokeObjectURL(link.href), 60000);
      }
    },
  },
};
</script>

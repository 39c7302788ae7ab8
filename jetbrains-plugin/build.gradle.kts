import org.jetbrains.intellij.platform.gradle.tasks.PrepareSandboxTask

plugins {
    java
    id("org.jetbrains.intellij.platform") version "2.18.1"
}

version = "0.1.0"

repositories {
    mavenCentral()
    intellijPlatform { defaultRepositories() }
}

dependencies {
    intellijPlatform {
        intellijIdea("2026.1")
        bundledPlugin("org.jetbrains.plugins.textmate")
    }
}

intellijPlatform {
    buildSearchableOptions = false
    pluginConfiguration {
        // 2025.2.1, the first release with the module com.intellij.modules.lsp.
        ideaVersion { sinceBuild = "252.25557" }
    }
    pluginVerification { ides { recommended() } }
}

tasks.withType<JavaCompile> { options.release = 21 }

// The TextMate plugin reads a VS Code extension's folder as it is.
tasks.withType<PrepareSandboxTask> {
    from(layout.projectDirectory.dir("../editors/vscode")) {
        include("package.json", "language-configuration.json", "snippets.json", "syntaxes/*")
        into(pluginName.map { "$it/textmate" })
    }
}
